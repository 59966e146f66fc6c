warpgauge_layer(ptx PUBLIC wg_base wg_model)
