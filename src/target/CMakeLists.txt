warpgauge_layer(target FOLDERS remote PUBLIC wg_model wg_protocol)
