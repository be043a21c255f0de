// Debian has no static fmt, and its header-only mode compiles the formatter again in every file.
// So it is compiled here, once, and the other files include only <fmt/core.h>.
#include <fmt/format-inl.h>

namespace fmt {
namespace detail {

template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);

}  // namespace detail
}  // namespace fmt
