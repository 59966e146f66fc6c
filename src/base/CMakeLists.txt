warpgauge_layer(base PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
