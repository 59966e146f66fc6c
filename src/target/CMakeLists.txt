warpgauge_layer(target FOLDERS remote cloud PUBLIC wg_model wg_protocol)
