void reference(const unsigned char* data, unsigned* bins, int n) {
  for (int i = 0; i < n; ++i) ++bins[data[i]];
}
