# embed(TARGET FILE) puts a file's bytes into the binary. For data/azure-regions.csv, a source declares:
#   namespace stoker::embedded { extern const std::string_view azure_regions_csv; }
function(embed target file)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  string(TOLOWER ${name} name)
  file(SIZE ${file} size)
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
asm(".pushsection .rodata.@name@, \"a\"\n@name@_bytes: .incbin \"@file@\"\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char @name@_bytes[];
namespace stoker::embedded {
extern constexpr std::string_view @name@{@name@_bytes, @size@};
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_PRECOMPILE_HEADERS ON)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endfunction()
