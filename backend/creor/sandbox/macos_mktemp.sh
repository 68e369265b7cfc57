#!/bin/sh
# Stands in for `mktemp` in the sandbox on macOS. Unless it is given a template, the system's own
# ignores TMPDIR and uses a folder that all of the user's programs share, which the sandbox keeps
# read-only. This script therefore gives it a template in TMPDIR.

flags=
prefix=
folder=

while [ $# -gt 0 ]; do
  case $1 in
    --directory) flags="$flags -d" ;;
    --quiet) flags="$flags -q" ;;
    --dry-run) flags="$flags -u" ;;
    --tmpdir) folder=${TMPDIR:-/tmp} ;;
    --tmpdir=*) folder=${1#*=} ;;
    --) shift; break ;;
    --*) exec /usr/bin/mktemp "$@" ;;  # The system's program explains the mistake.
    -?*)
      # This reads one word of short options, and the value that may follow it.
      OPTIND=1
      word=$1
      case $word in
        -*[tp]) value=$2 ;;
        *) value= ;;
      esac
      while getopts dqup:t: option "$word" ${value:+"$value"}; do
        case $option in
          t) prefix=$OPTARG ;;
          p) folder=$OPTARG ;;
          d | q | u) flags="$flags -$option" ;;
          *) exit 1 ;;
        esac
      done
      if [ "$OPTIND" -gt 2 ]; then shift; fi
      ;;
    *) break ;;
  esac
  shift
done

if [ -n "$prefix" ] || [ $# -eq 0 ]; then
  folder_of_prefix=${folder:-${TMPDIR:-/tmp}}
  /usr/bin/mktemp $flags "${folder_of_prefix%/}/${prefix:-tmp}.XXXXXXXXXX" || exit
fi
for template in "$@"; do
  /usr/bin/mktemp $flags -- "${folder:+${folder%/}/}$template" || exit
done
