allocwatch_library(report common PRIVATE nlohmann_json::nlohmann_json)
