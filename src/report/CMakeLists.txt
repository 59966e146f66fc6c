warpgauge_layer(report PUBLIC wg_model)
