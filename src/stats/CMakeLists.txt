# Standard library only: the runner shares this layer.
warpgauge_layer(stats)
