#include "report/carbon.h"

#include "report/emissions_csv.h"
#include "report/hourly_intensity.h"
#include "report/places.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Time kNewYear = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};
constexpr double kFinland = 72.25;

EnergySpan kwh(double amount, Minutes from = 0min, Minutes to = 15min) {
  return {kNewYear + from, kNewYear + to, amount * kJoulesPerKwh};
}

class GridTest : public testing::Test {
 protected:
  Result<Grid> locate(std::string_view settings, std::string_view flags = "") {
    folder_.write("stoker.conf", settings);
    const Flag table[] = {kCountryFlag, kIntensityFlag, kPueFlag};
    return Grid::locate(folder_.root(), must(parse_flags(table, words(flags))));
  }
  Carbon carbon(std::string_view settings, std::string_view flags = "",
                const std::vector<EnergySpan>& energy = {kwh(1)}) {
    return must(locate(settings, flags)).carbon_of(energy);
  }

  Scratch folder_;
  std::string hourly_ =
      folder_.write("grid.csv", "time,intensity\n2026-01-01 00:00,100\n2026-01-01 01:00,300\n");
};

TEST_F(GridTest, MultipliesEnergyByPueAndTheCountrysIntensity) {
  for (const char* country : {"FI", "fin", "FINLAND"}) {
    const Carbon found = carbon(fmt::format("country={}\nPUE=1.5", country), "", {kwh(1), kwh(3)});
    EXPECT_DOUBLE_EQ(*found.grams, 4 * 1.5 * kFinland);
    EXPECT_EQ(found.country_code, "FIN");
    EXPECT_EQ(found.source, "Finland, by stoker.conf (Ember 2022-24)");
  }
  EXPECT_EQ(carbon("Country=FI", "", {}).grams, std::nullopt);
}

TEST_F(GridTest, TheMoreSpecificSettingWinsAndFlagsWinOverAll) {
  const std::string azure = "Country=FI AzureRegion=\"West Europe\" ";
  EXPECT_EQ(carbon(azure).country, "Netherlands");
  EXPECT_EQ(carbon(azure).pue, 1.14);
  EXPECT_EQ(carbon(azure + "CarbonIntensityFile=grid.csv").grams_per_kwh, 100);

  const std::string all = azure + "CarbonIntensityFile=grid.csv CarbonIntensity=0 PUE=2";
  EXPECT_EQ(carbon(all).grams, 0);
  EXPECT_EQ(carbon(all, "--intensity 7").grams, 14);
  EXPECT_EQ(carbon(all, "--intensity " + hourly_).grams, 200);
  EXPECT_EQ(carbon(all, "--country FI --pue 3").grams, 3 * kFinland);
  EXPECT_EQ(carbon(azure, "--country FI").pue, 1);
}

TEST_F(GridTest, WeighsEachHourByItsEnergyAndFallsBackToTheYear) {
  const std::string settings = "Country=FI CarbonIntensityFile=grid.csv";
  const Carbon covered = carbon(settings, "", {kwh(1), kwh(3, 55min, 70min)});
  EXPECT_NEAR(*covered.grams, 2 * 100 + 2 * 300, 1e-6);
  EXPECT_EQ(covered.source, "hourly, from grid.csv");

  const Carbon partly = carbon(settings, "", {kwh(1), kwh(3, 120min, 135min)});
  EXPECT_NEAR(*partly.grams, 100 + 3 * kFinland, 1e-6);
  EXPECT_THAT(partly.source, HasSubstr("25% hourly, from grid.csv; the rest Finland"));
  EXPECT_THAT(carbon(settings, "", {kwh(1, -15min, 0min)}).source, HasSubstr("grid.csv lacks these hours"));
}

TEST_F(GridTest, RefusesWithThePlaceAndTheFix) {
  const std::pair<const char*, const char*> cases[] = {{"Contry=FI", "Did you mean Country?"},
                                                       {"Colour=red", "The keys are"},
                                                       {"Country=Finnland", "Did you mean Finland?"},
                                                       {"AzureRegion=westeurop", "Did you mean westeurope?"},
                                                       {"PUE=0.9", "from 1 to 10"},
                                                       {"PUE=1,2", "such as 1.2"},
                                                       {"CarbonIntensity=nan", "grams per kWh"},
                                                       {"CarbonIntensityFile=none.csv", "Name a CSV file"}};
  for (const auto& [setting, fix] : cases)
    EXPECT_THAT(complaint(locate(fmt::format("\n{}", setting))),
                AllOf(HasSubstr("stoker.conf:2"), HasSubstr(fix)));
  EXPECT_EQ(locate("", "--intensity=-5").error().exit_code, kExitMisuse);
}

TEST(TimeZone, GivesTheCountryOnlyWhereItNamesAPlace) {
  const Scratch root;
  root.write("usr/share/zoneinfo/zone.tab",
             "#code\tplace\tzone\nFI\t+6010+02458\tEurope/Helsinki\nIN\t+2232+08822\tAsia/Kolkata\n"
             "BE\t+5050+00420\tEurope/Brussels\nCI\t+0519-00402\tAfrica/Abidjan\n");
  root.write("usr/share/zoneinfo/tzdata.zi",
             "L Asia/Kolkata Asia/Calcutta\nL Europe/Brussels CET\nL Africa/Abidjan Iceland\n");
  const auto code_for = [&](const Strings& variables) {
    return country_of_time_zone({variables}, root.root()).value_or(Country{}).code;
  };
  EXPECT_EQ(code_for({}), "");
  root.write("etc/timezone", "Europe/Brussels\n");
  EXPECT_EQ(code_for({}), "BEL");
  ASSERT_EQ(symlink("../usr/share/zoneinfo/Asia/Kolkata", root.path("etc/localtime").c_str()), 0);
  EXPECT_EQ(code_for({"TZ=:/etc/localtime"}), "IND");
  EXPECT_EQ(code_for({"TZ=:/usr/share/zoneinfo/posix/Europe/Helsinki"}), "FIN");
  EXPECT_EQ(code_for({"TZ=Asia/Calcutta"}), "IND");
  EXPECT_EQ(code_for({"TZ=Iceland"}), "ISL");
  for (const std::string zone : {"", "UTC", "CET", "EST", "Etc/GMT+2", "EET-2EEST", "Mars/Olympus"})
    EXPECT_EQ(code_for({"TZ=" + zone}), "") << zone;
}

// "FROM-TO:GRAMS", in minutes of the year.
Strings periods_in(std::string_view text) {
  Strings periods;
  for (const IntensityPeriod& period : must(parse_hourly_intensity(text, "grid.csv"))) {
    periods.push_back(fmt::format("{}-{}:{}", (period.from - kNewYear) / 1min, (period.to - kNewYear) / 1min,
                                  period.grams_per_kwh));
  }
  return periods;
}

TEST(HourlyIntensity, ReadsFilesAsPeopleSaveThem) {
  for (const char* text : {
           "2026-01-01T00:00:00Z,85.5\n2026-01-01T01:00:00.000Z,90",
           "when,g\n2026-01-01T03:00+02:00,90\n2025-12-31T18:30-0530,85.5\n",
           "\xEF\xBB\xBFGrid, by the hour;\r\n;\r\nTime;Intensity\r\n1.1.2026 0:00;85,5\r\n\r\n1.1.2026 "
           "1:00;90\r\n",
           "Exported,2026-02-01\ngCO2/kWh,Date (UTC+1)\n\"85,5\",\"2026/01/01 01:00\"\n90,2026/01/01 02:00\n",
           "timestamp\tcarbon_intensity\r1767225600\t85.5\r1767229200\t90\r1767232800\tN/A\r",
           "Datetime (UTC),Country,Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life "
           "cycle),"
           "Carbon-free energy percentage (CFE%),Data source\n"
           "2026-01-01 00:00:00,\"Korea, South\",1,85.5,99,a.example; b.example\n2026-01-01 "
           "01:00:00,x,2,90,98,\n",
       }) {
    EXPECT_THAT(periods_in(text), ElementsAre("0-60:85.5", "60-120:90")) << text;
  }
}

TEST(HourlyIntensity, ARowHoldsUntilTheNextForAnHourAtMost) {
  EXPECT_THAT(periods_in("2026-01-01 00:00,1\n2026-01-01 00:30,2\n2026-01-01 00:30,2\n2026-01-01 05:00,3"),
              ElementsAre("0-30:1", "30-90:2", "300-360:3"));
}

TEST(HourlyIntensity, RefusesWhatItWouldHaveToGuess) {
  const std::pair<const char*, const char*> cases[] = {
      {"time,g\n01/02/2026 00:00,5", "grid.csv:2: \"01/02/2026 00:00\" is not a time"},
      {"time,g\n2026-02-30 00:00,5", "grid.csv:2: \"2026-02-30 00:00\" is not a time"},
      {"time,g\nsoon,5\n2026-01-01 00:00,5", "grid.csv:2: \"soon\" is not a time"},
      {"Time (CET),g\n2026-01-01 00:00,5", "\"CET\" is not an offset"},
      {"time,g\n2026-01-01 1:00 PM,5", "24-hour clock"},
      {"time,g\n2026-01-01 00:00,85,5", "grid.csv:2: the row has 3 cells"},
      {"time;g\n2026-01-01 00:00;1,050", "thousands or decimals"},
      {"time,g\n\n2026-01-01 00:00,-5", "grid.csv:3: \"-5\" is not an intensity"},
      {"time,kgCO2e/kWh\n2026-01-01 00:00,0.1", "grid.csv:1: \"kgCO2e/kWh\" is in another unit"},
      {"time,FI intensity,SE intensity\n2026-01-01 00:00,1,2", "could be the intensity"},
      {"2026-01-01 00:00,1\n2026-01-01 00:00,2", "grid.csv:2: line 1 has another figure"},
      {"time,zone,intensity\n,,(g)\n2026-01-01 00:00,FI,5", "grid.csv:2: these headings do not say"},
      {"time,intensity\n", "found no rows"}};
  for (const auto& [text, message] : cases)
    EXPECT_THAT(complaint(parse_hourly_intensity(text, "grid.csv")), HasSubstr(message));
}

// Of a report none of whose cells needs quotes.
std::map<std::string, std::string> emissions_of(const JobReport& report) {
  const Strings lines = words(emissions_csv({&report, 1}), "\n");
  const auto columns = split(lines.at(0), ',');
  const auto cells = split(lines.at(1), ',');
  EXPECT_EQ(cells.size(), 38);
  std::map<std::string, std::string> row;
  for (std::size_t i = 0; i < columns.size(); ++i) row.emplace(columns[i], cells.at(i));
  return row;
}

TEST(EmissionsCsv, HasCodeCarbonsColumns) {
  EXPECT_EQ(
      emissions_csv({}),
      "timestamp,project_name,run_id,experiment_id,duration,emissions,emissions_rate,cpu_power,gpu_power,"
      "ram_power,cpu_energy,gpu_energy,ram_energy,energy_consumed,water_consumed,country_name,"
      "country_iso_code,region,cloud_provider,cloud_region,os,python_version,codecarbon_version,cpu_count,"
      "cpu_model,gpu_count,gpu_model,longitude,latitude,ram_total_size,tracking_mode,"
      "cpu_utilization_percent,gpu_utilization_percent,ram_utilization_percent,ram_used_gb,on_cloud,pue,"
      "wue\n");
}

TEST(EmissionsCsv, UsesCodeCarbonsUnitsAndLeavesUnknownEmpty) {
  JobReport report{.started = kNewYear, .elapsed = 2h, .carbon = {.grams = 360, .pue = 1.5}};
  report.cpus = 4;
  report.cpu_time = 2h;
  report.gpu_energy = report.total_energy = {kJoulesPerKwh, Basis::Measured};
  report.gpus.resize(3);
  report.gpus[0].model = report.gpus[1].model = "H100";
  report.gpus[0].utilization_percent = 80;
  report.gpus[2].is_virtual = true;
  const std::map<std::string, std::string> expected{{"duration", "7200"},
                                                    {"emissions", "0.36"},
                                                    {"emissions_rate", "5e-05"},
                                                    {"gpu_power", "500"},
                                                    {"gpu_energy", "1.5"},
                                                    {"energy_consumed", "1.5"},
                                                    {"gpu_model", "2 x H100"},
                                                    {"gpu_utilization_percent", "80"},
                                                    {"cpu_utilization_percent", "25"},
                                                    {"cpu_energy", ""},
                                                    {"cpu_power", ""},
                                                    {"ram_used_gb", ""}};
  const auto row = emissions_of(report);
  for (const auto& [column, value] : expected) EXPECT_EQ(row.at(column), value) << column;
  EXPECT_EQ(emissions_of({}).at("emissions"), "");
}

TEST(EmissionsCsv, NamesStayText) {
  EXPECT_EQ(emissions_of({.name = " @SUM(1)"}).at("project_name"), "' @SUM(1)");
  const JobReport report{.name = "=A1,\"x\"\ny"};
  EXPECT_THAT(emissions_csv({&report, 1}), HasSubstr("\n,\"'=A1,\"\"x\"\"\\ny\","));
}

}  // namespace
}  // namespace stoker
