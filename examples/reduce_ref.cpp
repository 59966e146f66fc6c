void reference(const float* in, float* total, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i) sum += in[i];
  *total = static_cast<float>(sum);
}
