#!/bin/bash
# Prints the commit that the checkout proposes to change, or nothing for an event that proposes no change.
# action.yml sets the variables. The event's own `base.sha` is of no use: it can be older than the checkout's
# base, and the commits in between are not the author's.
set -euo pipefail
[[ $BASE_BRANCH || $QUEUED_ON ]] || exit 0

git() { command git -C "${SOURCE_ROOT:-.}" "$@"; }
commit() { git rev-parse --quiet --verify "$1^{commit}"; }
refuse() {
    echo "::error title=samplecheck::$1"
    exit 2
} >&2

head=$(commit HEAD) || refuse "the source is no Git checkout; run actions/checkout first, or name its path in source-root"
# A shallow clone hides the parents from every other command.
mapfile -t parents < <(git cat-file commit "$head" | sed -n '/^$/q; s/^parent //p')
if [[ $QUEUED_ON ]]; then
    target=$QUEUED_ON wanted=$QUEUED_ON
elif [[ ${#parents[@]} == 2 && ${parents[1]} == "$PROPOSED" ]]; then
    target=${parents[0]} wanted=${parents[0]}
else
    target=refs/remotes/origin/$BASE_BRANCH wanted=+refs/heads/$BASE_BRANCH:refs/remotes/origin/$BASE_BRANCH
fi

# Where the history is cut off before the two meet, Git may find no common commit, or one that is too old.
is_complete() {
    local cuts
    cuts=$(git rev-parse --path-format=absolute --git-path shallow)
    commit "$target" >/dev/null || return
    [[ ! -e $cuts ]] || ! grep -qxFf "$cuts" <(git rev-list "$target...$head")
}

for more in 32 1024 1000000000; do
    is_complete && break
    depth=()
    # No history that the checkout has may be cut off by this.
    if [[ $(git rev-parse --is-shallow-repository) == true ]]; then
        depth=("--depth=$(($(git rev-list --count --all) + more))")
    fi
    # Git would not deepen a branch that is up to date, so one that is here goes by its commit.
    tip=$(commit "$target" || echo "$wanted")
    git fetch --quiet --no-tags --no-recurse-submodules "${depth[@]}" origin "$head" "$tip" >&2 || break
done

# A commit that the event names is exact without the history, which only says whom to blame.
if [[ $target == "$wanted" ]]; then commit "$target"; else is_complete && git merge-base "$target" "$head"; fi ||
    refuse "the base of the change cannot be fetched; give actions/checkout 'fetch-depth: 0', or let it keep its credentials"
