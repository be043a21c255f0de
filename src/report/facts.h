// A report's figures in words, for every form of it that people read. Users' text in them is not escaped.
#pragma once

#include "report/figures.h"

namespace stoker {

struct Fact {
  std::string label;  // Time, CPU, Memory, Energy...
  std::string text;
  std::optional<double> share;  // of what was asked for, to be shown as a bar; it may pass 1
};

// "Job 12 (train)".
std::string title_of(const JobReport& report);
// "COMPLETED".
std::string_view state_of(const JobReport& report);
// "exit code 0"; may be empty.
std::string ending_of(const JobReport& report);
std::vector<Fact> facts_of(const JobReport& report);
std::string describe(const Budget& budget);

struct Table {
  Strings headings;
  std::vector<Strings> rows;
};
// A row for each of the report's.
Table gpu_table(const JobReport& report);
Table node_table(const JobReport& report);

// "GPU 0", or in a job of several nodes "gpu001 GPU 0".
std::string name_of(const GpuReport& gpu, const JobReport& report);

// To three figures.
std::string human_number(double number);
// 412 J, 3.4 Wh, 1.25 kWh. Not in joules `beside` a figure that is in watt-hours.
std::string human_energy(double joules, double beside = 0);
// "3.4 Wh measured", or "unknown".
std::string describe(const Energy& energy, double beside = 0);
std::string_view basis_name(Basis basis);
// 12 mg, 3.4 g, 1.2 kg.
std::string human_mass(double grams);
// 42%, <1%.
std::string human_share(double share);

}  // namespace stoker
