# Sets cublas_functions to the names of cuBLAS's API, so that a program that uses any of them still loads.
# They are formed by rule, as the build has no cuBLAS header; a few of them exist in no cuBLAS.

set(cublas_functions "")
macro(add_cublas_functions prefixes suffix)
  foreach(prefix IN ITEMS ${prefixes})
    foreach(routine IN ITEMS ${ARGN})
      list(APPEND cublas_functions cublas${prefix}${routine}${suffix} cublas${prefix}${routine}${suffix}_64)
    endforeach()
  endforeach()
endmacro()

add_cublas_functions("S;D;C;Z" _v2 axpy copy gbmv gemm gemv rot rotg scal swap symm symv syr syr2 syr2k syrk
  tbmv tbsv tpmv tpsv trmm trmv trsm trsv)
add_cublas_functions("S;D" _v2 asum dot ger nrm2 rotm rotmg sbmv spmv spr spr2)
add_cublas_functions("C;Z" _v2 dotc dotu gerc geru hbmv hemm hemv her her2 her2k herk hpmv hpr hpr2)
add_cublas_functions("Sc;Dz" _v2 asum nrm2)
add_cublas_functions("Cs;Zd" _v2 rot scal)
add_cublas_functions("Is;Id;Ic;Iz" _v2 amax amin)
add_cublas_functions("S;D;C;Z" "" dgmm geam gelsBatched gemmBatched gemmGroupedBatched gemmStridedBatched gemvBatched
  gemvStridedBatched geqrfBatched getrfBatched getriBatched getrsBatched matinvBatched syrkx tpttr trsmBatched trttp)
add_cublas_functions("C;Z" "" gemm3m gemm3mBatched gemm3mEx gemm3mStridedBatched gemmEx herk3mEx herkEx herkx syrk3mEx
  syrkEx)
add_cublas_functions("H;S" "" gemm gemmBatched gemmEx gemmStridedBatched)
add_cublas_functions("HSH;HSS;TSS;TST" "" gemvBatched gemvStridedBatched)
add_cublas_functions("Asum;Axpy;Copy;Dot;Dotc;Gemm;GemmBatched;GemmGroupedBatched;GemmStridedBatched" "" Ex)
add_cublas_functions("Iamax;Iamin;Nrm2;Rot;Rotg;Rotm;Rotmg;Scal;Swap" "" Ex)
add_cublas_functions("Get;Set" "" AtomicsMode EmulationSpecialValuesSupport EmulationStrategy
  FixedPointEmulationMantissaBitCountPointer FixedPointEmulationMantissaBitOffset FixedPointEmulationMantissaControl
  FixedPointEmulationMaxMantissaBitCount LoggerCallback Matrix MatrixAsync SmCountTarget Vector
  VectorAsync)
list(APPEND cublas_functions cublasGetCudartVersion cublasGetProperty cublasGetVersion_v2 cublasLoggerConfigure
  cublasUint8gemmBias cublasXerbla)
