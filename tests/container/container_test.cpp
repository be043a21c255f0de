#include <gmock/gmock.h>
#include <sys/mount.h>

#include "container/devices.h"
#include "container/image_files.h"
#include "container/reference.h"
#include "container/settings.h"
#include "container/tree.h"
#include "slurm/container_options.h"
#include "support/scratch.h"

namespace stoker::container {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;
using ::testing::Not;

std::string source_of(std::string_view uri) { return parse_reference(uri).value().source; }

TEST(Reference, HasEnrootsDefaults) {
  EXPECT_EQ(source_of("docker://ubuntu"), "docker://docker.io/library/ubuntu:latest");
  EXPECT_EQ(source_of("docker://me@reg.example#ml/torch:24.12"), "docker://reg.example/ml/torch:24.12");
  EXPECT_EQ(source_of("docker://localhost:5000/a"), "docker://localhost:5000/a:latest");
  EXPECT_EQ(source_of("docker://ml/a:1@sha256:ab"), "docker://docker.io/ml/a@sha256:ab");
  EXPECT_EQ(source_of("docker://reg.example#ml/a:sha256:ab"), "docker://reg.example/ml/a@sha256:ab");
  EXPECT_EQ(source_of("dockerd://a"), "docker-daemon:a:latest");
  EXPECT_EQ(parse_reference("docker://reg.example#ml/torch:24.12").value().name, "ml+torch+24.12");
  EXPECT_FALSE(has_scheme("docker:24"));
}

TEST(Reference, TakesAMailAddressForAUser) {
  const Reference image = parse_reference("docker://me@lab.example@reg.example#a@sha256:ab").value();
  EXPECT_EQ(image.user, "me@lab.example");
  EXPECT_EQ(image.source, "docker://reg.example/a@sha256:ab");
}

TEST(Reference, RefusesWhatNoRegistryHas) {
  for (const char* uri : {"docker://a:", "docker://a:1:2", "docker://a:1 ", "docker://#a", "docker://r\"#a"})
    EXPECT_FALSE(parse_reference(uri)) << uri;
  EXPECT_EQ(source_of("docker://[::1]:5000#a:V1_b-2"), "docker://[::1]:5000/a:V1_b-2");
}

TEST(Reference, NeverRepeatsAPassword) {
  EXPECT_THAT(parse_reference("docker://me:hunter2@reg.example#a").error().message,
              Not(::testing::HasSubstr("hunter2")));
}

TEST(Credentials, AreFoundByMachineAndUser) {
  const std::string file =
      "machine a.example login $oauthtoken password $KEY\nmachine auth.docker.io\n login one password 1\n"
      "machine auth.docker.io login two password 2\n";
  const auto login = [&](std::string_view uri) {
    const Login found = find_login(file, parse_reference(uri).value(), {{"KEY=k"}}).value_or(Login{});
    return found.user + "/" + found.password;
  };
  EXPECT_EQ(login("docker://a.example#x"), "$oauthtoken/k");
  EXPECT_EQ(login("docker://two@x"), "two/2");
  EXPECT_EQ(login("docker://b.example#x"), "/");
  EXPECT_EQ(auth_file("r", {"ab", "c"}), R"({"auths": {"r": {"auth": "YWI6Yw=="}}})");
}

TEST(Credentials, AreReadHoweverTheyAreTyped) {
  for (const char* file : {"machine x login y password z # an old one\nmachine r:5 login u password \"#a b\"",
                           "machine r login y password z\nMachine r:5\n\tlogin\tu\r\n password\n\"#a b\"",
                           "machine\u00a0r login u password \"#a b\"\ndefault login y password z\n"}) {
    const Login found = find_login(file, parse_reference("docker://r:5#x").value(), {}).value_or(Login{});
    EXPECT_EQ(found.user + "/" + found.password, "u/#a b") << file;
  }
}

TEST(EnrootSettings, AreReadHoweverTheyAreTyped) {
  for (const char* line :
       {"ENROOT_DATA_PATH /h/a b", "ENROOT_DATA_PATH = /h/a b # large", "ENROOT_DATA_PATH='/h/a b'",
        "\uFEFFENROOT_DATA_PATH\t\"$HOME\"/a b\r\n", "ENROOT_DATA_PATH ~/a b"})
    EXPECT_EQ(EnrootSettings::from({{"HOME=/h"}}, {line}).data, "/h/a b") << line;
  for (const char* line :
       {"ENROOT_REMAP_ROOT n # for now", "ENROOT_REMAP_ROOT off", "ENROOT_REMAP_ROOT = no"})
    EXPECT_FALSE(EnrootSettings::from({{"HOME=/h"}}, {line}).is_root) << line;
}

TEST(ImageFiles, KeepAnOddWorkingFolder) {
  EXPECT_EQ(workdir_in(rc_file({.workdir = "/it's $here"}, "x")), "/it's $here");
  EXPECT_EQ(workdir_in("mkdir -p \"/w\"\ncd \"/w\" && unset OLDPWD || exit 1\n"), "/w");
}

TEST(ImageFiles, GiveRanksToPyTorchImages) {
  const Environment image =
      read_environment_file("# c\r\nPYTORCH_VERSION=\"2.6\"\r\nA=${B}:x\r\n", {{"B=b"}});
  EXPECT_THAT(task_environment({{"SLURM_PROCID=5", "SLURM_LOCALID=1", "A=job"}}, image, {}).entries,
              IsSupersetOf({"RANK=5", "LOCAL_RANK=1", "PYTORCH_VERSION=2.6", "A=b:x"}));
}

TEST(Fstab, GivesItsBindsAndNoDisk) {
  const Mounts mounts =
      parse_fstab("UUID=1 / ext4 defaults 0 1\n/data /d none x-create=dir,bind,ro\n/dev/sda1 /b xfs rw\n");
  ASSERT_EQ(mounts.size(), 1U);
  EXPECT_EQ(mounts[0].target, "/d");
  EXPECT_EQ(mounts[0].flags, MS_RDONLY);
}

TEST(ResolveInside, NeverLeavesTheRoot) {
  const Scratch root;
  ASSERT_EQ(symlink("/run", root.path("absolute").c_str()), 0);
  ASSERT_EQ(symlink("../../../etc", root.path("relative").c_str()), 0);
  ASSERT_EQ(symlink("circle", root.path("circle").c_str()), 0);
  const std::string& top = root.root();
  EXPECT_EQ(resolve_inside(top, "/absolute/lock"), top + "/run/lock");
  EXPECT_EQ(resolve_inside(top, "../relative/../a"), top + "/a");
  EXPECT_FALSE(resolve_inside(top, "circle"));
}

TEST(Devices, AnAmdJobGetsKfdAndItsOwnRenderNodes) {
  const Scratch scratch;
  const std::string dev = scratch.path("dev");
  ASSERT_TRUE(make_folders(dev + "/dri"));
  for (const char* name : {"kfd", "dri/renderD128", "dri/renderD136", "dri/card0"})
    ASSERT_TRUE(write_file(resolve(dev, name), ""));
  const GpuChoice second = std::vector<GpuDevice>{{1, "/dev/dri/renderD136"}};
  Strings targets;
  for (const Mount& mount : device_mounts(dev, second)) targets.push_back(mount.target);
  EXPECT_THAT(targets, IsSupersetOf({"/dev/kfd", "/dev/dri/renderD136"}));
  EXPECT_THAT(targets, Not(Contains(::testing::AnyOf("/dev/dri", "/dev/dri/renderD128"))));
  Environment environment{{"ROCR_VISIBLE_DEVICES=1"}};
  renumber_gpus(environment, dev, second);
  EXPECT_THAT(environment.entries, ElementsAre("ROCR_VISIBLE_DEVICES=0"));
}

TEST(Devices, OnlyTheMountsOfACdiSpecAreTaken) {
  const Scratch scratch;
  const std::string library = scratch.path("libcuda.so.1");
  ASSERT_TRUE(write_file(library, ""));
  const std::string yaml = R"(kind: nvidia.com/gpu
containerEdits:
  deviceNodes:
  - hostPath: /run/nvidia/driver/dev/nvidiactl
    path: /dev/nvidiactl
  mounts:
  # - containerPath: /old
  #   hostPath: /etc/passwd
  - containerPath: /lib/libcuda.so.1
    hostPath: LIBRARY
)";
  const std::string json = R"({"kind":"nvidia.com\/gpu","containerEdits":{"mounts":[
    {"hostPath":"LIBRARY","containerPath":"\/lib\/libcuda.so.1"}]}})";
  for (const auto& [name, spec] : {std::pair{"yaml/a.yaml", yaml}, {"json/a.json", json}}) {
    const std::string folder = folder_of(scratch.path(name));
    ASSERT_TRUE(make_folders(folder));
    ASSERT_TRUE(write_file(scratch.path(name), replace_all(spec, "LIBRARY", library)));
    Strings targets;
    for (const Mount& mount : nvidia_driver_mounts({folder}, {}, "/none")) targets.push_back(mount.target);
    EXPECT_THAT(targets, ElementsAre("/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1")) << name;
  }
}

TEST(ContainerOptions, AStepAddsToItsJobsMountsAndReplacesTheRest) {
  Environment job;
  hand_on(read_container_request(
              container_settings_from(Strings{"--container-image=a", "--container-mounts=/a,/b",
                                              "--container-mounts=/a", "--container-writable"}))
              .value(),
          job);
  Settings settings = container_settings_from(job, true);
  std::ranges::move(container_settings_from(Strings{"--container-mounts=/c", "--container-readonly"}),
                    std::back_inserter(settings));
  const ContainerRequest step = read_container_request(settings).value();
  EXPECT_EQ(step.image, "a");
  EXPECT_THAT(step.mounts, ElementsAre("/a", "/b", "/c"));
  EXPECT_EQ(step.is_writable, false);
}

}  // namespace
}  // namespace stoker::container
