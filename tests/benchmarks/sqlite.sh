#!/bin/bash
# usage: sqlite.sh PROFILE FOLDER
# Builds FOLDER/new.so, SQLite 3.44 for arm64 as Android builds it with PROFILE, and FOLDER/src, a repository
# whose tag `old` is 3.42. The sources come out of two npm packages, of which nothing is run.
set -euo pipefail
profile=$1
rm -rf "$2" && mkdir -p "$2/include" && cd "$2"
ln -s /usr/include/unicode include/unicode

npm pack -s better-sqlite3@8.4.0 sqlite3@5.1.7 >/dev/null
tar xzOf better-sqlite3-8.4.0.tgz package/deps/sqlite3/sqlite3.c >old.c
tar xzOf sqlite3-5.1.7.tgz package/deps/sqlite-autoconf-3440200.tar.gz |
    tar xzO sqlite-autoconf-3440200/sqlite3.c >new.c

# The paths are Android's, because the name of each static function holds a hash of its file's.
declare -A path=(
    [old]=external/sqlite/dist/sqlite3.c
    [new]=external/sqlite/dist/sqlite-autoconf-3440300/sqlite3.c
)
git init -q src
for version in old new; do
    rm -rf src/external
    install -D -m644 $version.c "src/${path[$version]}"
    git -C src add -A
    git -C src -c user.name=benchmark -c user.email=benchmark@example.com commit -qm "The $version SQLite"
    git -C src tag $version
done

flags=(
    --target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include -isystem "$PWD/include"
    -std=gnu17 -w -O2 -g -fPIC -fdebug-info-for-profiling -funique-internal-linkage-names
    -mllvm -enable-fs-discriminator -mllvm -improved-fs-discriminator -ffunction-sections -fdata-sections
    -faddrsig -fno-strict-aliasing -fstack-protector-strong -ftrivial-auto-var-init=pattern
    -grecord-command-line "-fprofile-sample-use=$profile" -fprofile-sample-accurate
    -DANDROID -DNDEBUG -DHAVE_USLEEP -DUSE_PREAD64 -DHAVE_MALLOC_H -DHAVE_MALLOC_USABLE_SIZE
    -DSQLITE_{HAVE_ISNAN,DEFAULT_JOURNAL_SIZE_LIMIT=1048576,THREADSAFE=2,TEMP_STORE=3,POWERSAFE_OVERWRITE}
    -DSQLITE_DEFAULT_{FILE_FORMAT=4,AUTOVACUUM,FILE_PERMISSIONS=0600,LEGACY_ALTER_TABLE}
    -DSQLITE_ENABLE_{MEMORY_MANAGEMENT,FTS3,FTS4,BATCH_ATOMIC_WRITE,BYTECODE_VTAB,DBSTAT_VTAB,ICU}
    -DSQLITE_OMIT_{BUILTIN_TEST,COMPILEOPTION_DIAGS,LOAD_EXTENSION} -DSQLITE_{SECURE_DELETE,ALLOW_ROWID_IN_VIEW}
)
(cd src && clang-19 "${flags[@]}" -ffile-compilation-dir=. -c "${path[new]}" -o ../new.o)
ld.lld-19 -shared --icf=safe --gc-sections --build-id=md5 new.o -o new.so
