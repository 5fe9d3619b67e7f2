# The bundle's benchmarks, for `run`. The yardsticks are plenor's own plain C++ on the host, the
# device's measured limits, and peers.py where it can run. Nothing but sh and awk need be at hand.

if [ -n "$quick" ]; then
  files=1 side=512 repeat=3 region=16 sensor=64
else
  files=20 side=4096 repeat=9 region=64 sensor=256
fi

noise() { head -c "$1" /dev/urandom; }
# Half the bytes become 0 and the others a single bit, so one bit in 16 is set.
thin_out() { tr '\000-\377' '[\001*16][\002*16][\004*16][\010*16][\020*16][\040*16][\100*16][\200*16][\000*]'; }
pgm() { printf 'P5\n%d %d\n255\n' "$1" "$2" && head -c $(($1 * $2)); }

make_data() {
  mkdir lit2 lit16 lit2x10 lit16x10 full
  for file in $(seq "$files"); do
    noise 8388608 >"lit2/filename$file.bin"
    noise 8388608 | thin_out >"lit16/filename$file.bin"
    for copy in 0 1 2 3 4 5 6 7 8 9; do
      for lit in lit2 lit16; do ln "$lit/filename$file.bin" "${lit}x10/filename$file$copy.bin"; done
    done
  done
  # As many files as the paper's full set.
  [ -n "$quick" ] || seq 0 7807 | while read -r file; do
    ln "lit16/filename$((file % files + 1)).bin" "full/filename$file.bin"
  done
  pgm "$side" "$side" </dev/urandom >bytes.pgm
  noise 700000 >wall
  pgm 900 750 <wall >left.pgm
  tail -c +21 wall | pgm 900 750 >right.pgm
  plenor improc.expression bytes.pgm --formula a --device host -o reals.npy &&
    plenor cpi.correlate lit2 $(regions "$region") --device host -o gamma.npy
}

regions() { echo "--roi-a 0,0,$1,$1 --roi-b 256,0,$1,$1"; }
calculate() { awk "BEGIN { printf \"$1\", $2 }"; }
member() { sed -n "s/.*\"$1\": *\([-+.0-9e]*\).*/\1/p" | tail -1; }

# Sets `seconds` and `whole` from a command, or else reports its failure in a row called `name`.
timed() {
  if plenor "$@" --timing 2>timing.txt; then
    seconds=$(member compute <timing.txt) whole=$(member wall <timing.txt)
  else
    say "| $name | FAILED: $(tr '\n|' '  ' <timing.txt | cut -c1-2000) |"
    note_failure
    return 1
  fi
}

# Keeps what the last command said of its kernels and copies, for the end of the report.
note_use() { printf '%s: %s\n' "$name" "$(sed -n 's/.*"device_use": *//p' timing.txt)" >>use.txt; }

# Whether a statistic (max or mean) of the difference from the host's result is within a tolerance.
agrees() {
  [ "$1" != same ] || { cmp -s host.csv device.csv; return; }
  plenor improc.expression host.npy device.npy --device host -o gaps.npy \
    --formula '(a == a && b == b) ? abs(a - b) : (a == a || b == b) * 100' &&
    gap=$(plenor improc.statistics gaps.npy --device host --json | member "$1") &&
    [ "$(calculate %d "($gap <= $2)")" = 1 ]
}

# job NAME LIMIT WORK STATISTIC TOLERANCE COMMAND...: WORK is the least that it needs of that limit.
job() {
  name=$1 limit=$2 work=$3 statistic=$4 tolerance=$5 type=npy answer=agrees
  shift 5
  [ "$statistic" != same ] || type=csv
  timed "$@" --device host -o host.$type || return
  on_host=$seconds
  timed "$@" --device "$device" -o device.$type --repeat "$repeat" || return
  compute=$seconds kernels=$(calculate %g "$(member computing <timing.txt) / $repeat")
  note_use
  timed "$@" --device "$device" -o device.$type || return
  agrees "$statistic" "$tolerance" || { answer=DIFFERS && note_failure; }
  share=''
  [ "$work" = 0 ] ||
    share=$(calculate "%.0f%% $limit" "100 * $work / $kernels / $(echo "$limits" | member "$limit")")
  say "| $name | $(calculate '%.3g | %.3g | %.0f | %.1f×' \
    "1000 * $kernels, 1000 * $compute, 1000 * $whole, $on_host / $compute") | $share | $answer |"
}

all_jobs() {
  pixels=$((side * side)) events=$((files * 512 * region * region))
  for lit in 16 2; do
    job "correlate ${region}², 1 in $lit lit" integer $((events / lit * region * region / 16)) max 1e-6 \
      cpi.correlate lit$lit $(regions "$region")
  done
  job "refocus ${region}² to 100 planes" float 0 max 1e-4 \
    cpi.refocus gamma.npy --z-a 0 --z-b 100 --z -50:150:100
  job "sobel x, uint8, ${side}²" memory $((3 * pixels)) max 0 improc.sobel bytes.pgm --axis x
  job "gaussian 2, uint8" memory $((2 * pixels)) max 1 improc.gaussian bytes.pgm --sigma 2
  job "gaussian 2, float32" memory $((8 * pixels)) max 0.01 improc.gaussian reals.npy --sigma 2
  job "box 15, uint8" memory $((2 * pixels)) max 1 improc.box bytes.pgm --size 15
  job "median 5, uint8" memory $((2 * pixels)) max 0 improc.median bytes.pgm --size 5
  job "dilate 15, uint8" memory $((2 * pixels)) max 0 improc.dilate bytes.pgm --size 15
  job "sad, 900×750, 64 disparities" integer $((4 * 900 * 750 * 64)) mean 0.1 \
    stereo.match left.pgm right.pgm --method sad
  job "sgm, the same" integer $((8 * 900 * 750 * 64)) mean 0.5 \
    stereo.match left.pgm right.pgm --method sgm
  job faces memory 0 same 0 cascade.detect "$bundle/data/faces.npy" --cascade "$bundle/data/faces.xml"
}

# frame_rate NAME FOLDER FRAMES PLANES FLAGS...: Γ would take 16 GiB, so it is refocused as it is made.
frame_rate() {
  name=$1 folder=$2 frames=$3 planes=$4
  shift 4
  timed cpi.reconstruct "$folder" $(regions "$sensor") --z-a 0 --z-b 100 --z "$planes" \
    --device "$device" -o stack.npy "$@" || return
  note_use
  say "| $name | $frames | $(calculate '%.3g | %.0f | %.3g | %.0f%%' \
    "$seconds, $frames / $seconds, $whole, 100 * $(member busy <timing.txt)") |"
}

# Ten seconds of a camera that cannot wait.
live() {
  name=$1
  shift
  plenor replay lit16 -o "shm:plenor-bundle-$$" --rate 100000 --count 1000000 --when-full drop \
    --timeout 60 --quiet &
  timed cpi.live "shm:plenor-bundle-$$" --z-a 0 --z-b 100 --z 0:100:32 --when-full drop \
    --device "$device" --timeout 60 -o live.npy "$@" || return
  say "- $name: $(grep -o '[0-9]* frames in .*' timing.txt)"
  note_use
  wait
}

whole_sensor() {
  subset=$((files * 512)) hundred=-10:110:100
  say '' "Two sensors of $sensor×$sensor, from files in the page cache:" '' \
    '| Job | Frames | Computing, s | Frames a second | Whole command, s | Device busy |' \
    '|---|---|---|---|---|---|'
  frame_rate '1 in 16 lit, one plane' lit16 $subset 50 || return
  # Only a fast device is given more.
  [ -z "$quick" ] && [ "$(calculate %d "($seconds < 2)")" = 1 ] || return 0
  for lit in 16 2; do frame_rate "1 in $lit lit, one plane" lit${lit}x10 $((10 * subset)) 50 --repeat 3; done
  is_real_time=$(calculate %d "($subset * 10 / $seconds > 100000)")
  frame_rate '100 planes' lit16 $subset $hundred --repeat 3
  frame_rate '100 planes, --aperture 24' lit16 $subset $hundred --aperture 24 --repeat 3
  [ "$is_real_time" = 1 ] || return 0
  frame_rate "the paper's full set, 100 planes" full $((7808 * 512)) $hundred
  say '' 'Live, at 100,000 frames a second, to 32 planes:' ''
  live 'every pair'
  live '--aperture 24' --aperture 24
}

peers() {
  [ -z "$quick" ] && [ -e /dev/nvidiactl ] && python3 -c 'import numpy' 2>/dev/null || return 0
  say '## Peers' '' '| Job | Kernels, ms | With the transfers, ms |' '|---|---|---|'
  say "$(python3 "$bundle/peers.py" lit16 "$side" 2>&1)" ''
}

benchmarks() {
  say "## Benchmarks on device $device" ''
  [ -z "$quick" ] || say 'A quick run, on small data.' ''
  limits=$("$bundle/bin/plenor-limits" "$device" 2>&1) || { say "FAILED: $limits" && note_failure && return; }
  say "Its limits in a second, as bytes uploaded, bytes of memory, float multiply-adds and" \
    "integer operations: \`$limits\`" '' \
    '| Job | Kernels, ms | With the transfers, ms | Whole command, ms | Over the host | Of the limit | Beside the host |' \
    '|---|---|---|---|---|---|---|'
  all_jobs
  whole_sensor
  say '' 'What the device did, over all the repeats of each job:' ''
  quote cat use.txt
  rm -f use.txt
}
