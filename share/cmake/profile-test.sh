#!/bin/sh
# Runs one test under stackshot, and ends as the test did, with the test's output and no other,
# unless it has become too slow.
# Usage: profile-test.sh STACKSHOT FOLDER NAME baseline=[FOLDER] limit=[PERCENT]
#                        OPTION_COUNT [RECORD_OPTION...] PROGRAM [ARG...]

# The test inherits every exported variable, so these have names that it is unlikely to use.
_shot_tool=$1 _shot_folder=$2 _shot_stem=$2/$3 _shot_name=$3
_shot_baseline=${4#baseline=} _shot_limit=${5#limit=} _shot_options=$6
shift 6

# Puts `--` before the program. CTest looks for that in the working folder first, and then on PATH.
_shot_index=0
for _shot_word; do
  shift
  if [ "$_shot_index" -eq "$_shot_options" ]; then
    case $_shot_word in
      */*) ;;
      *) if [ -f "$_shot_word" ] && [ -x "$_shot_word" ]; then _shot_word=./$_shot_word; fi ;;
    esac
    if ! command -v -- "$_shot_word" >/dev/null; then
      # Only a signal fails a test that is marked WILL_FAIL.
      echo "Unable to find executable: $_shot_word" >&2
      kill -s TERM $$
    fi
    set -- "$@" --
  fi
  set -- "$@" "$_shot_word"
  _shot_index=$((_shot_index + 1))
done

# The test may have a PATH of its own, so `command -p` looks on the system's.
command -p mkdir -p "$_shot_folder"
command -p rm -f "$_shot_stem.shot" "$_shot_stem.txt" "$_shot_stem.svg" "$_shot_stem.html" "$_shot_stem.log" \
  "$_shot_stem.diff"
_shot_pattern=$(printf '%s\n' "$_shot_stem.shot" | command -p sed 's/%/%%/g')

"$_shot_tool" record --quiet --log "$_shot_stem.log" --output "$_shot_pattern" "$@"
_shot_status=$?

if [ -f "$_shot_stem.shot" ]; then
  {
    # The text is to be no more readable than its recording.
    command -p cp "$_shot_stem.shot" "$_shot_stem.txt"
    "$_shot_tool" report "$_shot_stem.shot" >"$_shot_stem.txt"
    "$_shot_tool" export "$_shot_stem.shot" --output "$_shot_stem.svg"
    "$_shot_tool" export "$_shot_stem.shot" --output "$_shot_stem.html"
  } 2>>"$_shot_stem.log"
fi

# A folder with the test's name holds several earlier runs. A test that has none is new.
_shot_earlier=$_shot_baseline/$_shot_name
[ -d "$_shot_earlier" ] || _shot_earlier=$_shot_earlier.shot
if [ -n "$_shot_baseline" ] && [ "$_shot_status" -eq 0 ] && [ -e "$_shot_earlier" ]; then
  if ! "$_shot_tool" diff ${_shot_limit:+"--fail-if-slower=$_shot_limit"} "$_shot_earlier" "$_shot_stem.shot" \
    >"$_shot_stem.diff" 2>&1 && [ -n "$_shot_limit" ]; then
    command -p cat "$_shot_stem.diff" >&2
    # A status would not fail a test that is judged by its output.
    kill -s TERM $$
  fi
fi

# CTest tells a crash from a status of 128 or more. The status alone does not, but the log does.
_shot_signal=$((_shot_status - 128))
if [ "$_shot_signal" -gt 0 ] && command -p grep -qw "killed by signal $_shot_signal" "$_shot_stem.log"; then
  ulimit -c 0
  kill "-$_shot_signal" $$
fi
exit "$_shot_status"
