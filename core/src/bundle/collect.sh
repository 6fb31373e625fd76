#!/bin/sh
# Prints this machine's facts for whyfail:  sh collect.sh [PROGRAM|LIBRARY]... > machine.txt
# It only reads: it writes no file, uses no network, and does not run the files that you name.
# It needs no root, though the kernel's log may. Its output is NOT REDACTED: read it before you share it.
# shellcheck disable=SC2317,SC2329 # The functions are called through `section`.
(
limit=${WHYFAIL_TIMEOUT:-20}
mark=whyfail-status-$$
names='PATH LD_LIBRARY_PATH LD_PRELOAD GLIBC_TUNABLES PYTHONPATH VIRTUAL_ENV CONDA_PREFIX CUDA_HOME CUDA_PATH'
names="$names CUDA_VISIBLE_DEVICES NVIDIA_VISIBLE_DEVICES NVIDIA_DRIVER_CAPABILITIES"
names="$names NCCL_SOCKET_IFNAME NCCL_IB_HCA NCCL_IB_DISABLE NCCL_P2P_DISABLE OMP_STACKSIZE"
names="$names ROCM_PATH HIP_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL HSA_OVERRIDE_GFX_VERSION"
names="$names HSA_ENABLE_IPC_MODE_LEGACY HSA_ENABLE_SDMA HSA_XNACK PYTORCH_ROCM_ARCH"
names="$names ASCEND_HOME_PATH ASCEND_OPP_PATH ATB_HOME_PATH ASCEND_VISIBLE_DEVICES ASCEND_RT_VISIBLE_DEVICES"
names="$names HCCL_SOCKET_IFNAME HCCL_IF_BASE_PORT HCCL_CONNECT_TIMEOUT HCCL_EXEC_TIMEOUT"
variables=$(for name in $names; do eval "[ -z \"\${$name+set}\" ] || printf '%s=%s\n' $name \"\$$name\""; done)
search=${LD_LIBRARY_PATH-} preload=${LD_PRELOAD-}
unset LD_LIBRARY_PATH LD_PRELOAD LD_DEBUG CDPATH
python=$(command -v python3 || command -v python)
export LC_ALL=C PATH="$PATH:/usr/sbin:/sbin:/usr/local/sbin:/usr/local/bin:/opt/rocm/bin"
glibc=$(getconf GNU_LIBC_VERSION 2>/dev/null)

# Prints what a command prints, and then its status. Nothing waits for one that hangs, even if it cannot be killed.
limited() {
  {
    "$@" & job=$!
    { while [ $((limit -= 1)) -ge 0 ]; do sleep 1; done; printf '\n%s stuck\n' "$mark"; kill -9 "$job"; } &
    wait "$job"; printf '\n%s %s\n' "$mark" $?; kill $!
  } </dev/null 2>&1 &
}

# section NAME SOURCE COMMAND... prints a heading, and the last 5000 lines of the command's output.
section() {
  name=$1 source=$2; shift 2
  limited "$@" | while IFS= read -r line; do printf '%s\n' "$line"; [ "${line% *}" = "$mark" ] && break; done |
  name=$name source=$source mark=$mark awk '
    $1 == ENVIRON["mark"] { status = $2; next }
    { text[++n] = $0; delete text[n - 5000] }
    /ermission|not permitted/ { refused = 1 }
    /shared librar/ { broken = 1 }
    END {
      is_log = ENVIRON["name"] ~ /kernel|journal|boot|dumps|log/
      if (status == "stuck") state = "stuck"
      else if (status == "0") state = n > 5000 ? "cut" : ""
      else if (status == 126 || is_log && refused) state = "denied"
      else state = status == 127 && broken == 0 || is_log ? "absent" : "failed"
      printf "\n=== %s%s: %s\n", ENVIRON["name"], state ? " (" state ")" : "", ENVIRON["source"]
      while (n && text[n] == "") n--
      for (i = 1; i <= n && state != "absent" && state != "denied"; i++)
        if (i in text) print (text[i] ~ /^[| ]*(=== |whyfail-bundle)/ ? "|" : "") text[i]
    }'
}
tool() { name=$1; shift; section "$name" "$*" "$@"; }
gpu_tool() { name=$1; shift; section "$name" "$*" env ${search:+"LD_LIBRARY_PATH=$search"} "$@"; }
lines() { [ -e "$1" ] || return 127; [ -r "$1" ] || return 126; awk "$2" "$1"; }
text() { section "$1" "$2" lines "$2" "${3:-1}"; }
journal() { journalctl --quiet --no-pager --output=short-iso "$@"; }
search_folders() { printf '%s\n' "$search" | tr : '\n' | grep .; }

kernel_log() { dmesg || journal --dmesg --boot | grep .; }
last_dump() { coredumpctl --no-pager --since="-$(awk '{ print int($1 < 86400 ? $1 : 86400) }' /proc/uptime)s" -1 info; }
system() {
  echo "Architecture: $(uname -m)"; echo "Kernel release: $(uname -r)"
  for sign in /.dockerenv:Docker /run/.containerenv:Podman /.singularity.d:Apptainer \
    /var/run/secrets/kubernetes.io:Kubernetes; do
    if [ -e "${sign%:*}" ]; then echo "Container: ${sign#*:}"; fi
  done
}
limits() {
  awk 'function say(name, value, unit) {
      print name, value == "unlimited" ? "is not limited" : sprintf("is limited to %.0f", value / (unit ? 1024 : 1)) unit }
    /^Max file size/ { say("the size of a file", $4, " KiB") }
    /^Max stack/ { say("the stack", $4, " KiB") }
    /^Max locked/ { say("locked memory", $4, " KiB") }
    /^Max address/ { say("the address space", $4, " KiB") }
    /^Max open/ { say("the number of open files", $4, "") }
    /^Max processes/ { say("the number of threads", $3, "") }' /proc/self/limits
}
cgroups() {
  group=$(sed -n 's/^[0-9]*:memory://p; s/^0:://p' /proc/self/cgroup | head -n 1)
  while [ -n "$group" ]; do
    cat "/sys/fs/cgroup$group/memory.max" "/sys/fs/cgroup/memory$group/memory.limit_in_bytes" 2>/dev/null |
      group=$group awk '/^[0-9]/ && $1 < 4e18 { printf "cgroup %s has %.0f MiB of memory\n", ENVIRON["group"], $1 / 1048576 }'
    [ "$group" = / ] && break
    group=$(dirname "$group")
  done
}
environment() { printf '%s\n' "$variables"; sed 's/^/always preloaded: /' /etc/ld.so.preload 2>/dev/null || :; }
devices() {
  grep -ls 0x10de /sys/bus/pci/devices/*/vendor | while read -r vendor; do
    device=${vendor%/*}; driver=$(readlink "$device/driver") || driver=nothing
    echo "NVIDIA device ${device##*/} of class $(cat "$device/class") is bound to ${driver##*/}"
  done
}
rocm() { grep -s . /opt/rocm*/.info/version /dev/null | sed 's|\(.*\)/.info/version:\(.*\)|ROCm \2 is installed in \1|'; }
cann() { cat "${ASCEND_HOME_PATH:-/usr/local/Ascend/ascend-toolkit/latest}"/*/ascend_toolkit_install.info 2>&- || return 127; }
fabric_manager() {
  grep -lsx nv-fabricmanage /proc/[0-9]*/comm | sed 's|/proc/|Fabric Manager runs as process |; s|/comm||' | grep . ||
    systemctl status --no-pager --lines=0 nvidia-fabricmanager.service
}
package_folders() {
  [ -n "$python" ] || return 0
  set -- "${python%/*/*}"
  case $1 in /usr | '') set -- "$HOME/.local" /usr/local /usr ;; esac
  for prefix; do for folder in "$prefix"/lib*/python3*/*-packages; do (cd -P "$folder" && pwd); done; done 2>/dev/null |
    awk 'seen[$0]++ == 0'
}
packages() {
  package_folders | while IFS= read -r folder; do
    printf 'in %s:\n' "$folder"
    printf '%s\n' "$folder"/*.dist-info | sed -n 's|.*/\([^/]*\)-\([^/]*\)\.dist-info$|\1==\2|p'
  done | awk -F == 'seen[tolower($1)]++ == 0' | grep . || return 127
}
cuda_libraries() {
  {
    search_folders; printf '%s\n' /usr/lib64 /usr/lib/*-linux-gnu /usr/lib /usr/local/cuda*/lib64 /usr/local/cuda*/compat
    package_folders | while IFS= read -r folder; do printf '%s\n' "$folder"/nvidia/*/lib "${python%/*/*}/lib"; done
  } | while IFS= read -r folder; do (cd -P "$folder" && pwd); done 2>/dev/null | sort -u | while IFS= read -r folder; do
    printf '%s\n' "$folder"/lib[cn]* |
      grep -E '/lib(cuda|cudart|cublas[^/]*|cudnn[^/]*|nccl|nvidia-ml|nvJitLink|nvrtc)\.so\.[0-9]+$'
  done | while IFS= read -r file; do
    printf '%s is installed at %s' "${file##*/}" "$file"
    if [ -L "$file" ]; then echo " as a link to $(basename "$(readlink -f "$file")")"; else echo; fi
  done
}

# The system's own loader lists what a file needs. An old ldd would start the file, or the loader that it names.
resolve() {
  file=$(readlink -f -- "$1") && [ -f "$file" ] || return 127
  printf 'ldd %s\n' "$file"
  readelf -d "$file" 2>/dev/null | grep 'AUDIT)' && return 0 # The loader would run the library that this names.
  set -- env ${search:+"LD_LIBRARY_PATH=$search"} ${preload:+"LD_PRELOAD=$preload"}
  for loader in /lib/ld-musl-*.so.1; do
    if [ -e "$loader" ] && { [ -z "$glibc" ] || head -c 4096 "$file" | grep -qF "$loader"; }; then
      "$@" "$loader" --list "$file"; return 0
    fi
  done
  for loader in /lib*/ld-linux*.so.? /lib*/ld64.so.?; do
    "$loader" --verify "$file" 2>/dev/null
    case $? in 0 | 2) "$@" LD_TRACE_LOADED_OBJECTS=1 "$loader" "$file"; return 0 ;; esac
  done
  file "$file" 2>/dev/null || echo 'not a dynamic executable'
}
subject() {
  for file; do printf 'this report is about the program %s\n' "${file##*/}" "$(basename "$(readlink -f -- "$file")")"; done | uniq
  echo this report is about the files that it resolves
}

# Each library that the loader would find. Versions are read from the C and C++ runtimes only.
inventory() {
  case $(uname -m) in x86_64) abi=x86-64 ;; aarch64) abi=AArch64 ;; *) abi= ;; esac
  cached=$([ -z "$glibc" ] || ldconfig -p 2>/dev/null | sed -n "s/.* (.*$abi.*) => //p" | grep -v /glibc-hwcaps/)
  usual=$(printf '%s\n' "$cached" | sed -n 's|/libc\.so\.6$||p' | grep . ||
    printf '%s\n' /lib64 /usr/lib64 /lib/*-linux-gnu /usr/lib/*-linux-gnu /lib /usr/local/lib /usr/lib)
  echo whyfail-libraries 1
  echo "architecture $(uname -m | sed 's/^i.86/i386/; s/^armv.*/arm/')"
  awk '/^flags.* lm / { v2 = / sse4_2/ && / popcnt/ && / cx16/; v3 = v2 && / avx2/ && / bmi2/ && / fma / && / movbe/
    print "level", 1 + v2 + v3 + (v3 && / avx512bw/ && / avx512dq/ && / avx512vl/); exit }' /proc/cpuinfo
  if [ -n "$glibc" ]; then echo "libc $glibc"; elif ls /lib/ld-musl-* >/dev/null 2>&1; then echo libc musl; fi
  {
    search_folders | while IFS= read -r folder; do printf 'LD_LIBRARY_PATH %s\n' "$folder"/*.so*; done
    printf '%s\n' "$cached" | sed 's/^/system /'
    printf '%s\n' "$usual" | while IFS= read -r folder; do printf 'system %s\n' "$folder"/*.so*; done
  } | awk -F / '$NF ~ /^[^ ]*\.so(\.[0-9][^ ]*)?$/ && seen[$NF]++ == 0' | while read -r origin file; do
    [ -f "$file" ] || continue
    [ "$origin ${file%/*}" = "${last-}" ] || { last="$origin ${file%/*}"; printf 'folder %s\n' "$last"; }
    case ${file##*/} in
      libc.so.6 | libm.so.6) tags='GLIBC_' ;;
      libstdc++.so.6) tags='(GLIBCXX|CXXABI)_' ;;
      *) printf '  offers %s\n' "${file##*/}"; continue ;;
    esac
    tr -cs 'A-Za-z0-9_.' '\n' <"$file" | grep -E "^$tags([0-9.]+|PRIVATE|ABI_[A-Z0-9_]+|TM_1|FLOAT128)\$" |
      sort -t . -k 1,1 -k 2,2n -k 3,3n | awk -v name="${file##*/}" '
        { family = $0; sub(/_[0-9]+\..*/, "", family); newest[family] = $0 }
        END { printf "  offers %s", name; for (family in newest) printf " %s", newest[family]; print "" }'
  done
  echo end of libraries
}

printf '\n%s-%s\n' whyfail 'bundle 1'
echo "host: $(uname -n)"
echo "collected: $(date -u +%Y-%m-%dT%H:%M:%SZ)"
echo 'note: written by the script of whyfail, and NOT REDACTED; read it before you share it'
section kernel "dmesg, or else the journal's copy" kernel_log
section journal 'journalctl --boot --priority=warning' journal --boot --priority=warning
section previous-boot 'journalctl --dmesg --boot=-1' journal --dmesg --boot=-1 --priority=warning --lines=200
section core-dumps 'coredumpctl --no-pager -1 info' last_dump
text cpu /proc/cpuinfo '/^$/ { exit } 1'
tool cpu lscpu
section os "the kernel's name and the marks of a container" system
text os /etc/os-release
tool libc getconf GNU_LIBC_VERSION
text memory /proc/meminfo '/^(Mem|Swap|Commit)/'
section limits "this process's resource limits" limits
section cgroup "this process's memory cgroup, under /sys/fs/cgroup" cgroups
tool mounts df -h /dev/shm
text mounts /proc/mounts '/ \/(proc|sys|dev|run)/ { next } /noexec/'
section environment "/etc/ld.so.preload, and $names" environment
# A maker's tool that is only left over rightly fails, so it is not asked on another maker's machine.
amd=$(grep -ls DRIVER=amdgpu /sys/bus/pci/devices/*/uevent)
ascend=$(ls /dev/davinci_manager 2>/dev/null || grep -ls 'PCI_ID=19E5:D[158]0' /sys/bus/pci/devices/*/uevent)
if [ -z "$amd$ascend" ] || [ -n "$(devices)" ]; then
  text driver /proc/driver/nvidia/version
  text driver /proc/modules '/^(nvidia|nouveau|nova|vfio|ib_umad)/'
  section driver "NVIDIA's devices in /sys/bus/pci/devices" devices
  gpu_tool gpu nvidia-smi -q
  gpu_tool gpu nvidia-smi nvlink --status
  gpu_tool gpu nvidia-smi topo -m
fi
if devices | grep -q 'class 0x0680'; then
  section fabric-log 'journalctl --unit=nvidia-fabricmanager' journal --boot --unit=nvidia-fabricmanager --lines=200
  section fabric 'the list of processes, or else systemctl status' fabric_manager
  text fabric /usr/share/nvidia/nvswitch/fabricmanager.cfg '/^[A-Z]/'
fi
if [ -n "$amd" ]; then
  section driver '/opt/rocm*' rocm
  tool gpu rocminfo
  tool gpu rocm-smi
  tool gpu amd-smi static --asic --bus --driver
  tool gpu amd-smi metric --ecc
fi
if [ -n "$ascend" ]; then
  text driver /usr/local/Ascend/driver/version.info
  text driver /usr/local/Ascend/firmware/version.info
  section driver 'ascend_toolkit_install.info in ASCEND_HOME_PATH or /usr/local/Ascend' cann
  gpu_tool gpu npu-smi info
fi
gpu_tool cuda nvcc --version
section cuda "CUDA's libraries in the system's folders, /usr/local/cuda*, LD_LIBRARY_PATH and Python's environment" \
  cuda_libraries
section python "the names of the .dist-info folders in Python's environment" packages
for target; do section target "$target" resolve "$target"; done
section inventory 'the libraries that the loader offers' inventory
[ $# = 0 ] || section subject "which events in the logs count, besides the machine's" subject "$@"
echo
echo '=== end of bundle'
)
