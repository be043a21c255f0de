// Readers for the values in the option table. Errors carry Slurm's phrase and exit status.
#pragma once

#include "slurm/option_table.h"

namespace stoker::option_values {

Result<int> count(const OptionValue& value, int least);
Result<MiB> size(const OptionValue& value);
Result<Minutes> duration(const OptionValue& value);
Result<Time> date(const OptionValue& value);
// An empty value takes an earlier one back.
Result<std::optional<GpuCount>> gpu_count(const OptionValue& value);
Result<Strings> hosts(const OptionValue& value);
// An absent value is yes.
Result<bool> yes_or_no(const OptionValue& value);

Result<> array(const OptionValue& value);
Result<> cpu_bind(const OptionValue& value);
Result<> dependency(const OptionValue& value);
Result<> distribution(const OptionValue& value);
Result<> exclusive(const OptionValue& value);
Result<> export_rule(const OptionValue& value);
Result<> extra_node_info(const OptionValue& value);
Result<> gpu_bind(const OptionValue& value);
Result<> gpus_per_node(const OptionValue& value);
Result<> gres(const OptionValue& value);
Result<> hint(const OptionValue& value);
Result<> immediate(const OptionValue& value);
Result<> job_id(const OptionValue& value);
Result<> kill_command(const OptionValue& value);
Result<> mail_type(const OptionValue& value);
Result<> nice(const OptionValue& value);
Result<> nodes(const OptionValue& value);
Result<> open_mode(const OptionValue& value);
Result<> profile(const OptionValue& value);
Result<> propagate(const OptionValue& value);
Result<> sample_interval(const OptionValue& value);
Result<> tres_per_task(const OptionValue& value);
Result<> warning_signal(const OptionValue& value);

}  // namespace stoker::option_values
