# Prints what a job computes with, as lines of "gridstage-PART VALUE". It runs inside
# the worker's wrapper, where the worker's own program may not be, and does without
# any tool that is missing there.
say() { printf 'gridstage-%s %s\n' "$1" "$2"; }
exec 2>/dev/null

# The kernel's release is left out: it changes often, and computes nothing.
say os "$(uname -sm)"
if [ -r /etc/os-release ]; then
	# shellcheck source=/dev/null
	say os "$(. /etc/os-release && echo "$ID $VERSION_ID")"
else
	say os "$(sw_vers -productVersion)"
fi

# A checksum also tells two builds of one version apart.
say libc "$(getconf GNU_LIBC_VERSION)"
if [ -r /proc/self/maps ]; then
	while read -r _ _ _ _ _ file; do
		case $file in */libc.so* | */libc-[0-9]* | */ld-musl*) libc=$file ;; esac
	done </proc/self/maps
fi
if [ -r "$libc" ]; then
	say libc "$(cksum <"$libc")"
	say libm "$(cksum <"${libc%/*}/libm.so.6")"
fi

# Only the features by which libraries choose their arithmetic.
if [ -r /proc/cpuinfo ]; then
	while IFS=: read -r key value; do
		case $key in
		vendor_id* | 'CPU implementer'*) say cpu "$value" ;;
		flags* | Features*)
			for flag in $value; do
				case $flag in sse* | ssse3 | avx* | fma* | f16c | amx* | asimd* | sve* | sme* | bf16) say cpu "$flag" ;; esac
			done
			;;
		'') break ;;
		esac
	done </proc/cpuinfo
else
	# On macOS sysctl is not on a job's PATH.
	say cpu "$(PATH=$PATH:/usr/sbin:/sbin sysctl -n machdep.cpu.brand_string)"
fi

for name in GLIBC_TUNABLES GODEBUG LD_LIBRARY_PATH LD_PRELOAD MKL_CBWR MKL_ENABLE_INSTRUCTIONS MKL_NUM_THREADS \
	NPY_DISABLE_CPU_FEATURES OMP_NUM_THREADS OPENBLAS_CORETYPE OPENBLAS_NUM_THREADS; do
	eval "value=\$$name"
	if [ -n "$value" ]; then say env "$name=$value"; fi
done
