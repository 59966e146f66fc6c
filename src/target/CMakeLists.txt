warpgauge_layer(target PUBLIC wg_model wg_protocol)
