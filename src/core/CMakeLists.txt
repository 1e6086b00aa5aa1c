add_library(assay_core STATIC
  burn_phases.cpp fill.cpp format.cpp json_reader.cpp json_writer.cpp reading.cpp release.cpp report.cpp
  text.cpp timestamp.cpp value.cpp value_json.cpp version.cpp yaml_reader.cpp yaml_writer.cpp)
target_link_libraries(assay_core PRIVATE nlohmann_json::nlohmann_json "${YAML_ARCHIVE}")
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS ASSAY_VERSION="${PROJECT_VERSION}")
