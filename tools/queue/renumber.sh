# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A cover counts all of its topic's patches, and a posting may leave some out.
# ${labels[N - 1]} is patch N's number in the posting, or a letter if it is left out.

# relabel LIST: for a list such as "3, 6 to 8 and 14".
# shellcheck disable=SC2154 # the caller sets labels
relabel() {
	local old=() new=() runs=() others=() word n first last
	for word in $(xargs <<<"$1" | sed 's/ to /-/g; s/,\| and / /g'); do
		mapfile -t -O ${#old[@]} old < <(seq "${word%-*}" "${word#*-}")
	done
	for n in "${old[@]}"; do new+=("${labels[n - 1]:-$n}"); done
	[ "${old[*]}" != "${new[*]}" ] || { echo "$1"; return; }

	# The 0 ends the last run.
	for n in "${new[@]}" 0; do
		if [[ $n == [A-Z] ]]; then
			others+=("$n")
		elif [[ -n ${last:-} && $n == $((last + 1)) ]]; then
			last=$n
		else
			case ${last:+$((last - first))} in
			'') ;;
			0) runs+=("$first") ;;
			1) runs+=("$first" "$last") ;;
			*) runs+=("$first to $last") ;;
			esac
			first=$n last=$n
		fi
	done
	printf '%s, ' "${runs[@]}" "${others[@]}" | sed -E 's/, $//; s/(.*), /\1 and /'
}

# Copy a letter, with the labels wherever it names patches. A paragraph that changes is filled again.
renumbered() {
	local paragraph rest result mention='\b([Pp]atch(es)?\s+)([0-9]+((,\s+|\s+(and|to)\s+)[0-9]+)*)\b'
	sed -z 's/\n\n/\n\x0/g' | { cat; printf '\0'; } | while IFS= read -rd '' paragraph; do
		rest=$paragraph result=
		while [[ $rest =~ $mention ]]; do
			result+=${rest%%"${BASH_REMATCH[0]}"*}${BASH_REMATCH[1]}$(relabel "${BASH_REMATCH[3]}")
			rest=${rest#*"${BASH_REMATCH[0]}"}
		done
		if [ "$result$rest" = "$paragraph" ]; then
			echo "$paragraph"
		else
			printf '%s\n\n' "$(paste -sd' ' <<<"$result$rest" | fold -sw 73 | sed 's/ *$//')"
		fi
	done
}
