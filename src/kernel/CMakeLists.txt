warpgauge_layer(kernel FOLDERS build source infer check run PUBLIC wg_target wg_ptx wg_protocol)
