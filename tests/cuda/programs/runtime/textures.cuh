#pragma once

#include <cuda_fp16.h>

#include <algorithm>

/// The value of an expression in device code.
#define ON_DEVICE(type, ...) evaluate<type>([=] __device__() -> type { return __VA_ARGS__; })

template <class T, class Expression>
__global__ void evaluate_into(Expression expression, T* out) {
  *out = expression();
}

template <class T, class Expression>
T evaluate(Expression expression) {
  Buffer<T> out(1);
  evaluate_into<<<1, 1>>>(expression, out.data());
  return out.at(0);
}

template <class T>
void upload(cudaArray_t array, std::vector<T> texels, cudaExtent extent) {
  extent = {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {texels.data(), extent.width * sizeof(T), extent.width, extent.height};
  copy.dstArray = array;
  copy.extent = extent;
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&copy));
}

template <class T>
cudaResourceDesc array_of(const std::vector<T>& texels, cudaExtent extent, unsigned flags = 0,
                          cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>()) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  OK(cudaMalloc3DArray(&resource.res.array.array, &channels, extent, flags));
  upload(resource.res.array.array, texels, extent);
  return resource;
}

cudaTextureDesc sampling(cudaTextureAddressMode mode, cudaTextureFilterMode filter = cudaFilterModePoint,
                         bool normalized = false) {
  cudaTextureDesc description{{mode, mode, mode}, filter};
  description.normalizedCoords = normalized;
  return description;
}

cudaTextureObject_t texture_of(const cudaResourceDesc& resource, const cudaTextureDesc& description = {}) {
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  return texture;
}

CASE(texture_address_modes) {
  const cudaResourceDesc ramp = array_of<float>({10, 11, 12, 13}, {4, 0, 0});
  cudaTextureDesc bordered = sampling(cudaAddressModeBorder);
  bordered.borderColor[0] = -1;
  const auto clamp = texture_of(ramp, sampling(cudaAddressModeClamp)), border = texture_of(ramp, bordered);
  const auto wrap = texture_of(ramp, sampling(cudaAddressModeWrap, cudaFilterModePoint, true));
  const auto mirror = texture_of(ramp, sampling(cudaAddressModeMirror, cudaFilterModePoint, true));
  EXPECT(ON_DEVICE(float, tex1D<float>(clamp, 1.9F)) == 11);
  EXPECT(ON_DEVICE(float, tex1D<float>(clamp, 1e30F)) == 13);
  EXPECT(ON_DEVICE(float, tex1D<float>(border, -0.1F)) == -1);
  EXPECT(ON_DEVICE(float, tex1D<float>(wrap, -0.1F)) == 13);
  EXPECT(ON_DEVICE(float, tex1D<float>(mirror, 1.3F)) == 12);
}

CASE(texture_filtering_has_eight_fraction_bits) {
  const cudaTextureDesc linear = sampling(cudaAddressModeClamp, cudaFilterModeLinear);
  const auto line = texture_of(array_of<float>({0, 256}, {2, 0, 0}), linear);
  const auto plane = texture_of(array_of(counting<float>(4), {2, 2, 0}), linear);
  const auto volume = texture_of(array_of(counting<float>(8), {2, 2, 2}), linear);
  EXPECT(ON_DEVICE(float, tex1D<float>(line, 0.5F + 25.1F / 256)) == 25);
  EXPECT(ON_DEVICE(float, tex2D<float>(plane, 0.75F, 1)) == 1.25F);
  EXPECT(ON_DEVICE(float, tex3D<float>(volume, 1, 0.5F, 1.25F)) == 3.5F);
  const float4 corners = ON_DEVICE(float4, tex2Dgather<float4>(plane, 1, 1));
  EXPECT(corners.x == 2 && corners.y == 3 && corners.z == 1 && corners.w == 0);
}

CASE(texture_formats) {
  cudaTextureDesc as_floats{};
  as_floats.readMode = cudaReadModeNormalizedFloat;
  const cudaResourceDesc colors = array_of<uchar4>({{0, 51, 255, 7}}, {1, 1, 0});
  const auto bytes = texture_of(colors), fractions = texture_of(colors, as_floats);
  const auto shorts = texture_of(array_of<short>({-32768}, {1, 0, 0}), as_floats);
  const auto negative = texture_of(array_of<signed char>({-5}, {1, 0, 0}));
  const auto halves = texture_of(array_of<half>({1.5F}, {1, 0, 0}, 0, cudaCreateChannelDescHalf()));
  EXPECT(ON_DEVICE(uchar4, tex2D<uchar4>(bytes, 0, 0)).w == 7);
  EXPECT(ON_DEVICE(float4, tex2D<float4>(fractions, 0, 0)).y == 0.2F);
  EXPECT(ON_DEVICE(float, tex1D<float>(shorts, 0)) == -1);
  EXPECT(ON_DEVICE(int, tex1D<int>(negative, 0)) == -5);
  EXPECT(ON_DEVICE(float, tex1D<float>(halves, 0)) == 1.5F);
}

CASE(texture_layers_cubes_and_levels) {
  const auto layers = texture_of(array_of(counting<float>(12), {2, 2, 3}, cudaArrayLayered));
  const auto cubes = texture_of(array_of(counting<float>(48), {2, 2, 12}, cudaArrayCubemap | cudaArrayLayered));
  EXPECT(ON_DEVICE(float, tex2DLayered<float>(layers, 1, 0, 2)) == 9);
  EXPECT(ON_DEVICE(float, texCubemapLayered<float>(cubes, 1, -0.5F, 0.5F, 0)) == 2);
  EXPECT(ON_DEVICE(float, texCubemapLayered<float>(cubes, -0.5F, 0.5F, -1, 1)) == 24 + 5 * 4 + 1);

  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
  OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, {4, 4, 0}, 3));
  for (unsigned level = 0; level < 3; ++level) {
    cudaArray_t array;
    OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    upload(array, std::vector<float>(16, 100.0F * level), {4U >> level, 4U >> level, 0});
  }
  cudaTextureDesc trilinear = sampling(cudaAddressModeClamp, cudaFilterModeLinear, true);
  trilinear.mipmapFilterMode = cudaFilterModeLinear;
  trilinear.maxMipmapLevelClamp = 2;
  const auto mipmap = texture_of(resource, trilinear);
  EXPECT(ON_DEVICE(float, tex2DLod<float>(mipmap, 0.5F, 0.5F, 1.25F)) == 125);
  EXPECT(ON_DEVICE(float, tex2DGrad<float>(mipmap, 0.5F, 0.5F, {0.5F, 0}, {0, 0.25F})) == 100);
}

CASE(textures_over_global_memory) {
  Buffer<int> values(counting<int>(256));
  cudaResourceDesc linear{cudaResourceTypeLinear}, pitched{cudaResourceTypePitch2D};
  linear.res.linear = {values, cudaCreateChannelDesc<int2>(), 1024};
  pitched.res.pitch2D = {values, cudaCreateChannelDesc<int>(), 10, 2, 512};
  const auto pairs = texture_of(linear), image = texture_of(pitched);
  add<<<1, 256>>>(values, 1000);
  EXPECT(ON_DEVICE(int2, tex1Dfetch<int2>(pairs, 127)).y == 1255);
  EXPECT(ON_DEVICE(int2, tex1Dfetch<int2>(pairs, 128)).x == 0);
  EXPECT(ON_DEVICE(int, tex2D<int>(image, 50, 1)) == 1137);
}

__global__ void paint(cudaSurfaceObject_t surface) {
  surf2Dwrite(make_ushort2(threadIdx.x, threadIdx.y), surface, threadIdx.x * sizeof(ushort2), threadIdx.y,
              cudaBoundaryModeZero);
}

CASE(surfaces_are_written_and_read) {
  const cudaResourceDesc resource = array_of(std::vector<ushort2>(12), {4, 3, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  paint<<<1, dim3(8, 4)>>>(surface);
  ushort2 texel;
  OK(cudaMemcpy2DFromArray(&texel, 4, resource.res.array.array, 12, 2, 4, 1, cudaMemcpyDeviceToHost));
  EXPECT(texel.x == 3 && texel.y == 2);
  EXPECT(ON_DEVICE(ushort2, surf2Dread<ushort2>(surface, 400, 1, cudaBoundaryModeClamp)).x == 3);
  EXPECT(ON_DEVICE(unsigned, surf2Dread<unsigned>(surface, 4, -1, cudaBoundaryModeZero)) == 0);
  OK(cudaDestroySurfaceObject(surface));
}
