# The bundle's benchmarks, for `run`. There are no peers here, so the yardsticks are plenor's own
# plain C++ on the host, and the device's measured limits. Nothing but sh and awk is at hand.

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
  mkdir lit2 lit16 lit2x10 lit16x10
  for file in $(seq "$files"); do
    noise 8388608 >"lit2/filename$file.bin"
    noise 8388608 | thin_out >"lit16/filename$file.bin"
    for copy in 0 1 2 3 4 5 6 7 8 9; do
      for lit in lit2 lit16; do ln "$lit/filename$file.bin" "${lit}x10/filename$file$copy.bin"; done
    done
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
  kernel=$seconds
  timed "$@" --device "$device" -o device.$type || return
  agrees "$statistic" "$tolerance" || { answer=DIFFERS && note_failure; }
  share=''
  [ "$work" = 0 ] ||
    share=$(calculate "%.0f%% $limit" "100 * $work / $kernel / $(echo "$limits" | member "$limit")")
  say "| $name | $(calculate '%.3g | %.0f | %.1f×' \
    "1000 * $kernel, 1000 * $whole, $on_host / $kernel") | $share | $answer |"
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

# Γ would take 16 GiB, so it is refocused to one plane as it is made.
frame_rate() {
  name="1 in $1"
  timed cpi.reconstruct "lit$1$2" $(regions "$sensor") --z-a 0 --z-b 100 --z 50 --device "$device" \
    -o plane.npy || return
  say "| $name | $3 | $(calculate '%.2f | %.0f | %.0f' "$seconds, $3 / $seconds, $3 / $whole") |"
}

benchmarks() {
  say "## Benchmarks on device $device" ''
  [ -z "$quick" ] || say 'A quick run, on small data.' ''
  limits=$("$bundle/bin/plenor-limits" "$device" 2>&1) || { say "FAILED: $limits" && note_failure && return; }
  say "Its limits in a second, as bytes uploaded, bytes of memory, float multiply-adds and" \
    "integer operations: \`$limits\`" '' \
    'The kernel time includes the transfers to and from the device.' '' \
    '| Job | Kernel, ms | Whole command, ms | Over the host | Of the limit | Beside the host |' \
    '|---|---|---|---|---|---|'
  all_jobs
  say '' "Correlating two sensors of $sensor×$sensor, and refocusing to one plane:" '' \
    '| Pixels lit | Frames | Computing, s | Frames a second | With reading and starting |' \
    '|---|---|---|---|---|'
  for lit in 16 2; do
    frame_rate $lit '' $((files * 512)) || continue
    # A fast device needs more frames to show its steady rate.
    [ -n "$quick" ] || [ "$(calculate %d "($seconds > 2)")" = 1 ] ||
      frame_rate $lit x10 $((files * 5120))
  done
  say ''
}
