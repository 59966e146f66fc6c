find_package(SQLite3 REQUIRED)
warpgauge_layer(store PUBLIC wg_model PRIVATE SQLite::SQLite3)
