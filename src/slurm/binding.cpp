#include "slurm/binding.h"

#include "slurm/hostlist.h"

namespace stoker {
namespace {

using Sets = std::vector<std::vector<int>>;

// Removes the leading or trailing words that say how much to print.
bool take_verbosity(std::string& text) {
  bool verbose = false;
  Strings rest;
  for (std::string& word : words(text, ",")) {
    if (word == "v" || word == "verbose") {
      verbose = true;
    } else if (word != "q" && word != "quiet") {
      rest.push_back(std::move(word));
    }
  }
  text = join(rest, ",");
  return verbose;
}

std::optional<std::vector<int>> parse_mask(std::string_view digits) {
  if (digits.starts_with("0x")) digits.remove_prefix(2);
  std::vector<int> bits;
  for (int place = 0; place < std::ssize(digits); ++place) {
    const auto value = std::string_view{"0123456789abcdef"}.find(digits[digits.size() - 1 - place]);
    if (value == std::string_view::npos) return std::nullopt;
    for (int bit = 0; bit < 4; ++bit) {
      if ((value >> bit & 1U) != 0) bits.push_back(4 * place + bit);
    }
  }
  return bits.empty() ? std::nullopt : std::optional{bits};
}

// 0,1*2 or, as masks, 0x3,0xc*2.
Result<Sets> parse_sets(std::string_view list, bool masks) {
  Sets sets;
  for (const std::string_view item : split(list, ',')) {
    const auto [value, times] = cut(item, '*');
    const auto repeats = parse_number<std::uint16_t>(times.value_or("1"));
    std::optional<std::vector<int>> set;
    if (masks) {
      set = parse_mask(value);
    } else if (const auto number = parse_number<std::uint16_t>(value)) {
      set = {*number};
    }
    if (!set || repeats.value_or(0) == 0)
      return fail("\"{}\" is not a {}", item, masks ? "hexadecimal mask" : "number");
    sets.insert(sets.end(), *repeats, *set);
  }
  return sets;
}

// The `part`th of `parts` even slices. With too few items, the parts take turns.
std::vector<int> slice(const std::vector<int>& items, std::size_t part, std::size_t parts) {
  if (items.size() < parts) return {items[part % items.size()]};
  return {items.begin() + static_cast<long>(part * items.size() / parts),
          items.begin() + static_cast<long>((part + 1) * items.size() / parts)};
}

}  // namespace

Result<GpuBinding> parse_gpu_binding(std::string_view original) {
  using Kind = GpuBinding::Kind;
  std::string text = lower(original);
  GpuBinding binding{.verbose = take_verbosity(text)};
  const auto [name, value] = cut(text, ':');
  if (name == "closest") {
    binding.kind = Kind::Closest;
  } else if (value && (name == "map_gpu" || name == "mask_gpu")) {
    binding.kind = Kind::List;
    binding.sets = TRY(parse_sets(*value, name == "mask_gpu"));
  } else if (parse_number(value.value_or("")).value_or(0) > 0 && (name == "per_task" || name == "single")) {
    binding.kind = name == "single" ? Kind::Single : Kind::PerTask;
    binding.count = *parse_number(*value);
  } else if (name != "none" && !name.empty()) {
    return fail("use none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST");
  }
  return binding;
}

Result<CpuBinding> parse_cpu_binding(std::string_view original) {
  using Kind = CpuBinding::Kind;
  std::string text = lower(original);
  CpuBinding binding{.verbose = take_verbosity(text)};
  const auto [name, value] = cut(text, contains(text, ':') ? ':' : '=');
  if (value && (name == "map_cpu" || name == "mask_cpu")) {
    binding.kind = Kind::List;
    binding.sets = TRY(parse_sets(*value, name == "mask_cpu"));
  } else if (contains(Strings{"no", "none", "socket", "sockets", "ldom", "ldoms", "rank_ldom", "map_ldom",
                              "mask_ldom", "boards"},
                      name)) {
    binding.kind = Kind::WholeStep;
  } else if (!contains(Strings{"", "rank", "core", "cores", "thread", "threads"}, name)) {
    return fail("use none, cores, threads, sockets, ldoms, rank, map_cpu:LIST or mask_cpu:LIST");
  }
  return binding;
}

Result<std::vector<int>> bind_cpus(const CpuBinding& binding, const NodeShare& node, const StepShare& step,
                                   int local_id) {
  using Kind = CpuBinding::Kind;
  std::vector<int> cpus;
  if (node.kernel_cpus.empty()) return cpus;
  for (const int position : step.cpus) cpus.push_back(node.kernel_cpus[position]);
  if (binding.kind == Kind::WholeStep) return cpus;
  if (binding.kind == Kind::Divide) return slice(cpus, local_id, step.ranks.size());
  const std::vector<int>& wanted = binding.sets[local_id % binding.sets.size()];
  if (std::ranges::all_of(wanted, [&](int cpu) { return contains(cpus, cpu); })) return wanted;
  std::ranges::sort(cpus);
  return fail("CPU binding outside of job step allocation")
      .advise("The step holds CPUs {} on {}; --cpu-bind asks for {}.", fold_numbers(cpus), node.node,
              fold_numbers(wanted));
}

std::vector<int> bind_gpus(const GpuBinding& binding, const NodeShare& node, const StepShare& step,
                           int local_id, std::span<const int> cpus) {
  const std::vector<int>& all = step.gpus;
  std::vector<int> bound;
  if (all.empty()) return bound;
  switch (binding.kind) {
    case GpuBinding::Kind::None: break;
    case GpuBinding::Kind::Single: bound = {all[local_id / binding.count % all.size()]}; break;
    case GpuBinding::Kind::PerTask:
      for (std::size_t i = 0; i < std::min<std::size_t>(binding.count, all.size()); ++i) {
        bound.push_back(all[(static_cast<std::size_t>(local_id) * binding.count + i) % all.size()]);
      }
      break;
    case GpuBinding::Kind::List:
      for (const int number : binding.sets[local_id % binding.sets.size()]) {
        if (number < std::ssize(all)) bound.push_back(all[number]);
      }
      break;
    case GpuBinding::Kind::Closest:
      for (const int position : all) {
        if (std::ranges::find_first_of(cpus, node.gpus[position].gpu.near_cpus) != cpus.end())
          bound.push_back(position);
      }
      break;
  }
  return bound.empty() ? all : bound;
}

}  // namespace stoker
