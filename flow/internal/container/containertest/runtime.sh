#!/bin/sh
# This stands in for docker, podman and apptainer, and runs commands on the machine itself. Its state is beside it:
# "remote" and "local" have a file for each image, which holds the image's ID, and "calls" lists its command lines.
state=${0%/*} runtime=${0##*/}
echo "$runtime $*" >>"$state/calls"
[ ! -e "$state/$runtime.broken" ] || { echo "cannot reach the engine" >&2; exit 1; }

file() { echo "${1#docker.io/}" | tr / +; }
remote() { cat "$state/remote/$(file "$1")" 2>/dev/null || { echo "manifest unknown" >&2; exit 1; }; }
store() { echo "$2" >"$state/local/$(file "$1")"; }
sum() { cksum | cut -d ' ' -f 1; }

[ "$1" != --silent ] || shift
verb=$1
shift
for last; do :; done
case $runtime:$verb in
*:image) cat "$state/local/$(file "$last")" ;;
*:pull) id=$(remote "$last") && store "$last" "$id" ;;
*:import) store "$last" "$(sum)" ;;
*:load) store loaded:1 "$(sum)" && echo "Loaded image: loaded:1" ;;
*:tag) store "$3" "$(cat "$state/local/$(file "$2")")" ;;
apptainer:build) remote "${3#docker://}" >"$2" ;;
*:build) store "${2#--tag=}" "$(sum)" ;;
*:run)
	[ ! -e "$state/cannot-run" ] || { echo "no such device" >&2; exit 125; }
	while [ "$1" != -- ]; do
		case $runtime:$1 in
		*:--pwd=* | docker:--workdir=* | podman:--workdir=*) cd "${1#*=}" 2>/dev/null ;;
		*:--env=*) export "${1#*=}" ;;
		esac
		shift
	done
	export IMAGE="$2"
	[ "$runtime" != apptainer ] || IMAGE=$(cat "$2")
	shift 2
	[ $# -gt 0 ] || set -- echo "the default command"
	exec "$@"
	;;
esac
