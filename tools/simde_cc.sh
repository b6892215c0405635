#!/usr/bin/env bash
# A compiler wrapper that makes both AVX-512 paths available on any x86-64 processor with AVX2.
#
#   CC="tools/simde_cc.sh clang-19"
#
# A path that this processor lacks is compiled through SIMDe, and detected wherever AVX2 is. All
# else compiles as usual. FORCE_SIMDE=1 emulates both paths on any processor, in a clean build.
# It needs micromamba, which installs SIMDe under .cache/.
set -euo pipefail
checkout=$(dirname "$0")/..
simde=$checkout/.cache/simde

has_cpu_flag() { [ -z "${FORCE_SIMDE:-}" ] && grep -qw "$1" /proc/cpuinfo; }

# Parallel compile jobs wait for the first, on a lock of this script.
install_simde() {
  flock 9
  [ -d "$simde/include" ] || micromamba create -y -q -p "$simde" -c conda-forge simde=0.8.2
} 9<"$0"

# Every processor with AVX-512 BW also has F, DQ and VL.
emulated_isas=()
has_cpu_flag avx512bw || emulated_isas+=(avx512bw)
has_cpu_flag avx512vbmi || emulated_isas+=(avx512)

flags=()
for isa in "${emulated_isas[@]}"; do
  case " $* " in
    *" csrc/targets/isas.c "*) flags+=("-Dcpu_has_$isa=cpu_has_avx2") ;;
    *" csrc/targets/$isa.c "* | *" csrc/targets/${isa}_float64.c "*)
      install_simde
      flags+=(-mavx2 -mfma -mf16c -Wno-psabi -isystem "$simde/include" -include "$checkout/tools/simde_avx512.h")
      # On emulated vectors of doubles, these checks of UBSan take minutes to compile. They run on
      # the same pointer arithmetic in the float32 AVX-512 kernels and the other ISAs' float64 ones.
      [[ $* != *-fsanitize=*undefined*_float64.c* ]] || flags+=("-fno-sanitize=alignment,null,object-size,pointer-overflow") ;;
  esac
done
exec "$@" "${flags[@]}"
