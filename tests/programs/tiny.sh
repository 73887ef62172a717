# Plays its first card and never calls.
while IFS= read -r line; do
    case $line in *'"id":'*) ;; *) continue ;; esac
    id=${line#*\"id\":}
    card=${line#*\"hand\":[\"}
    [ "$card" = "$line" ] && card=
    printf '{"id":%s,"cards":["%s"],"call":false}\n' "${id%%,*}" "${card%%\"*}"
done
