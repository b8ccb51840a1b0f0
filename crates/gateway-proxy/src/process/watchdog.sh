# Ends one server's processes when stdin closes. $1 is their mark; their group comes on stdin.
trap '' HUP INT TERM
mark=$1
read -r group
read -r _
find_left() {
  left=
  [ -n "$group" ] && kill -s 0 -- "-$group" && left="-$group"
  for file in $(grep -ls "^Max file locks  *$mark " /proc/[0-9]*/limits); do
    file=${file%/limits}
    grep -qs '^State:.Z' "$file/status" || left="$left ${file#/proc/}"
  done
  [ -n "$left" ]
}
find_left || exit 0
kill -s TERM -- $left
for _ in 1 2 3 4 5 6 7 8; do
  sleep 0.1
  find_left || exit 0
done
for _ in 1 2 3; do
  kill -s KILL -- $left
  find_left || exit 0
done
