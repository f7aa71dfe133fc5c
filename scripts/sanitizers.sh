#!/usr/bin/env bash
# Builds the addon with AddressSanitizer and UndefinedBehaviorSanitizer, in a scratch copy so that the ordinary build
# stays as it is, and runs the tests that reach C under it. Needs GCC on Linux. Arguments replace the list of tests.
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$project"
# Workers run from dist/, and the tests of compression read the licence.
node scripts/set-up.js
cp -r dist native src test binding.gyp LICENSE package.json tsconfig.json vitest.config.ts "$scratch"
ln -s "$project/node_modules" "$scratch/node_modules"
cd "$scratch"

sanitize='-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-omit-frame-pointer -g'
CC=gcc CXX=g++ CFLAGS=$sanitize LDFLAGS=$sanitize npm run -s build:native

[ $# -gt 0 ] || set -- test/kernels test/disk test/oram test/search/{cells,codecs,filter}
# Node is not built with the sanitizers, so their runtime must be loaded first. It also frees little at exit, which
# would drown a report of leaks.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 ONYX_BACKEND=native \
  node node_modules/vitest/vitest.mjs run "$@"
