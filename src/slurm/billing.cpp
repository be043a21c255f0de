#include "slurm/billing.h"

#include <cmath>

#include "slurm/amounts.h"

namespace stoker {
namespace {

constexpr std::string_view kNamedKinds[] = {"gres", "license", "bb", "fs", "ic"};
constexpr double kMostUnits = 1e15;

bool is_resource(std::string_view tres) {
  const auto [kind, name] = cut(tres, '/');
  return name ? !name->empty() && contains(kNamedKinds, kind) : contains(kPlainTres, kind);
}

// A suffix names the amount that the weight is for: Mem=0.25G is a quarter for each GiB.
std::optional<double> parse_weight(std::string_view text, bool counts_mib) {
  const std::size_t suffix =
      text.empty() ? std::string_view::npos : std::string_view{"kmgtp"}.find(text.back());
  int power = 0;
  if (suffix != std::string_view::npos) {
    text.remove_suffix(1);
    power = std::max(0, static_cast<int>(suffix) + (counts_mib ? -1 : 1));
  }
  const auto weight = parse_number<double>(text);
  if (!weight || !std::isfinite(*weight)) return std::nullopt;
  return std::ldexp(*weight, -10 * power);
}

// Whether only the dearest of such resources is paid for.
bool competes(std::string_view tres, BillingRule rule) {
  if (rule == BillingRule::Sum || tres.starts_with("license/")) return false;
  return rule == BillingRule::MaxTres || !tres.starts_with("gres/");
}

}  // namespace

Result<BillingWeights> read_billing_weights(const ConfigSetting& setting) {
  BillingWeights billing{.text = setting.value};
  for (const std::string& item : words(lower(setting.value), ",")) {
    const auto [name, text] = cut(item, '=');
    const std::string tres{trim(name)};
    if (!is_resource(tres)) {
      return setting.refuse(fmt::format("\"{:.40}\" is not a resource", tres))
          .advise("Give weights to CPU, Mem, Node, GRES/gpu, GRES/gpu:TYPE or License/NAME.");
    }
    const auto weight = parse_weight(trim(text.value_or("")), tres == "mem" || tres.starts_with("bb/"));
    if (!weight) {
      return setting.refuse(fmt::format("the weight of {:.40} is not a number", tres))
          .advise("Write it as in \"CPU=1.0,Mem=0.25G,GRES/gpu=8\".");
    }
    std::erase_if(billing.weights,
                  [&](const BillingWeights::Weight& earlier) { return earlier.tres == tres; });
    billing.weights.push_back({tres, *weight});
  }
  return billing;
}

BillingRule read_billing_rule(const ConfigSetting& setting) {
  const Strings flags = words(upper(setting.value), ", ");
  if (contains(flags, "MAX_TRES")) return BillingRule::MaxTres;
  return contains(flags, "MAX_TRES_GRES") ? BillingRule::MaxTresGres : BillingRule::Sum;
}

std::optional<std::int64_t> billing_of(const Tres& size, const BillingWeights& weights, BillingRule rule,
                                       const JobRequest& request) {
  if (weights.weights.empty()) return std::nullopt;
  double dearest = 0;
  double sum = 0;
  for (const TresCount& amount : amounts_of(size, request)) {
    const auto weight = std::ranges::find(weights.weights, amount.tres, &BillingWeights::Weight::tres);
    if (weight == weights.weights.end() || amount.tres == "billing") continue;
    const double cost =
        std::clamp(static_cast<double>(amount.count) * weight->per_unit, -kMostUnits, kMostUnits);
    if (competes(amount.tres, rule)) {
      dearest = std::max(dearest, cost);
    } else {
      sum += cost;
    }
  }
  return static_cast<std::int64_t>(std::clamp(dearest + sum, 0.0, kMostUnits));
}

}  // namespace stoker
