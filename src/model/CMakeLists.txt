warpgauge_layer(model PUBLIC wg_base)
