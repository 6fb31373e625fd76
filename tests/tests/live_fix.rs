//! `whyfail fix` breaks and cures a real set-up for each kind of need. Every installer works in a scratch folder.
//!
//! Each test brings its own small rule, so that it tries the need and not the catalogue.

use std::fs;

use whyfail_tests::{Scratch, needs, whyfail};

/// A scratch folder with one rule, which matches `line` and has a fix with these needs.
fn with_rule(line: &str, needs: &str) -> Scratch {
    let scratch = Scratch::default();
    let rule = format!(
        "kind = 'cause'\nname.en = 'n'\ntitle.en = 'it is broken'\ncause.en = 'c'\nmatch = [{{ lines = ['''{line}'''] }}]
        [[fix]]\ntext.en = 'mend it'\nneeds = [{needs}]"
    );
    scratch.write("site/test/broken/rule.toml", rule);
    let packages = "kind\tname\tdeb\nlibrary\tlibmesh.so.1\tlibmesh1\nlibrary\tlibnew.so.1\tlibnew1\n";
    scratch.write("rules/tables/system-packages.tsv", packages);
    scratch
}

/// What a script prints, in which `$FIX` is `whyfail fix` with the scratch folder's rule. It ends with the last status.
fn session(scratch: &Scratch, script: &str) -> String {
    let program = whyfail().get_program().to_string_lossy().into_owned();
    scratch.capture(&format!("export FIX='{program} fix --catalogue rules --rules site'\n{script}\necho \"status $?\""))
}

#[track_caller]
fn expect(output: &str, parts: &[&str]) {
    for part in parts {
        assert!(output.contains(part), "`{part}` is not in:\n{output}");
    }
}

#[track_caller]
fn expect_cured(output: &str, parts: &[&str]) {
    expect(output, &["it works\n", "the command works now", "status 0"]);
    expect(output, parts);
}

/// The commands that are listed under "to undo".
fn undo(output: &str) -> String {
    let lines = output.lines().skip_while(|line| !line.ends_with("to undo:")).skip(1);
    lines.map_while(|line| line.strip_prefix("whyfail:     ")).collect::<Vec<_>>().join("\n")
}

const MISSING_LIBRARY: &str = "error while loading shared libraries: {library:lib}: cannot open";

/// Builds `lib/NAME.so.1`, and a program `app` that needs it and also looks in `root/usr/lib`.
fn build_app(scratch: &Scratch, name: &str) {
    scratch.write("lib.c", "#include <stdio.h>\nvoid work(void) { puts(\"it works\"); }");
    scratch.write("app.c", "void work(void);\nint main(void) { work(); }");
    scratch.prepare(&format!(
        "mkdir lib; cc -shared -fPIC -Wl,-soname,{name}.so.1 -o lib/{name}.so.1 lib.c
        cc -o app app.c lib/{name}.so.1 -Wl,--enable-new-dtags,-rpath,$PWD/root/usr/lib"
    ));
}

/// Makes a repository with `package`, which holds `lib/`, and an empty system in `root/` that apt and dpkg install to.
fn serve_debs(scratch: &Scratch, package: &str, depends: &str) {
    scratch.prepare(&format!(
        r#"mkdir -p repo root/etc/apt/{{apt.conf,preferences,sources.list}}.d root/var/{{lib/dpkg/{{info,updates}},log/apt}}
        mkdir -p root/var/{{lib/apt/lists,cache/apt/archives}}/partial; touch root/var/lib/dpkg/status
        deb() {{
            mkdir -p $1/DEBIAN; chmod 755 $1/DEBIAN
            printf "Package: $1\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: test\n$2" >$1/DEBIAN/control
            dpkg-deb --root-owner-group -b $1 repo/$1.deb
            cat $1/DEBIAN/control >>repo/Packages
            printf "Filename: ./$1.deb\nSize: $(wc -c <repo/$1.deb)\nSHA256: $(sha256sum repo/$1.deb | cut -c-64)\n\n" >>repo/Packages
        }}
        mkdir -p {package}/usr; mv lib {package}/usr/; deb {package} '{depends}'; deb libc6 ''
        echo "deb [trusted=yes] file:$PWD/repo ./" >root/etc/apt/sources.list
        echo "Dir \"$PWD/root\"; Dir::State::status \"$PWD/root/var/lib/dpkg/status\"; APT::Sandbox::User root;
            DPkg::Options {{ \"--root=$PWD/root\"; \"--log=$PWD/dpkg.log\"; }};" >apt.conf"#
    ));
}

const AS_ROOT: &str = "APT_CONFIG=$PWD/apt.conf DPKG_ADMINDIR=$PWD/root/var/lib/dpkg unshare --map-root-user";

#[test]
fn a_system_library_is_installed_and_the_undo_removes_it() {
    needs!("apt-get", "namespaces");
    let scratch = with_rule(MISSING_LIBRARY, "{ library = '{library}' }");
    build_app(&scratch, "libmesh");
    serve_debs(&scratch, "libmesh1", "");
    let output = session(&scratch, &format!("{AS_ROOT} $FIX --yes -- ./app"));
    expect_cured(&output, &["libmesh1 1.0 (new)"]);
    scratch.prepare(&format!("yes | {AS_ROOT} {}; test ! -e root/usr/lib/libmesh.so.1", undo(&output)));
}

#[test]
fn a_builds_missing_header_is_installed_once() {
    needs!("apt-get", "namespaces");
    let scratch = Scratch::default();
    scratch.write("lib/openssl/ssl.h", "int puts(const char *);");
    scratch.write("app.c", "#include <openssl/ssl.h>\nint main(void) { puts(\"it works\"); }");
    serve_debs(&scratch, "libssl-dev", "");
    let program = whyfail().get_program().to_string_lossy().into_owned();
    let build = |options| {
        session(
            &scratch,
            &format!("{AS_ROOT} {program} fix --yes -- sh -c 'cc -nostdinc -I. {options} app.c && ./a.out'"),
        )
    };
    expect_cured(&build("-Iroot/usr/lib"), &["[build.header-missing]", "libssl-dev 1.0 (new)"]);

    // The package is there now, so what is missing is the option.
    let output = build("");
    expect(&output, &["folder=<FOLDER>; CPATH=", "status 1"]);
    assert!(!output.contains("libssl-dev"), "{output}");
}

#[test]
fn a_package_that_would_bring_another_c_library_is_not_installed() {
    needs!("apt-get", "namespaces");
    let scratch = with_rule(MISSING_LIBRARY, "{ library = '{library}' }");
    build_app(&scratch, "libnew");
    serve_debs(&scratch, "libnew1", r"Depends: libc6\n");
    let output = session(&scratch, &format!("{AS_ROOT} $FIX --yes -- ./app"));
    expect(&output, &["it would change `libc6`", "nothing was changed", "status 127"]);
    assert!(!scratch.path().join("root/usr").exists());
}

/// Makes a venv `v` with mesh 1.0, which refuses to load, and puts a wheel of mesh 2.0 beside it.
fn python_setup(needs: &str) -> Scratch {
    let scratch = with_rule("ImportError: {package:word} is too old", needs);
    scratch.prepare(
        r#"wheel() {
            mkdir -p $1/mesh-$1.dist-info; echo "$2" >$1/mesh.py; cd $1/mesh-$1.dist-info
            printf "Metadata-Version: 2.1\nName: mesh\nVersion: $1\n" >METADATA; touch RECORD
            printf "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n" >WHEEL
            cd ..; python3 -m zipfile -c ../mesh-$1-py3-none-any.whl *; cd ..
        }
        wheel 1.0 'raise ImportError("mesh is too old")'; wheel 2.0 ''
        python3 -m venv --without-pip v; site=$(echo v/lib/python3*/site-packages); cp -r 1.0/* $site/
        printf 'mesh.py,,\nmesh-1.0.dist-info/METADATA,,\nmesh-1.0.dist-info/WHEEL,,\nmesh-1.0.dist-info/RECORD,,\n' >$site/mesh-1.0.dist-info/RECORD
        printf '#!/bin/sh\nv/bin/python -c "import mesh; print(\\"it works\\")"\nexit $?\n' >job; chmod +x job"#,
    );
    scratch
}

/// Without uv on the path, the environment gets its own pip.
const OFFLINE_PIP: &str =
    "PATH=/usr/bin:/bin PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$PWD UV_OFFLINE=1 UV_FIND_LINKS=$PWD";

#[test]
fn a_python_package_goes_into_the_environment_that_a_wrapper_chose() {
    needs!("venv");
    let scratch = python_setup("{ python = '{package}>=2' }");
    let output = session(&scratch, &format!("{OFFLINE_PIP} $FIX --yes -- ./job"));
    expect_cured(&output, &["mesh 1.0 -> 2.0", "install --no-deps mesh==1.0"]);
}

#[test]
fn a_name_that_only_the_output_gives_is_not_installed() {
    needs!("venv");
    let scratch = python_setup("{ python = '{package}' }");
    let output = session(&scratch, "$FIX --yes -- v/bin/python -c 'raise ImportError(\"stranger is too old\")'");
    expect(&output, &["none of these fixes", "status 1"]);
    assert!(!output.contains("install stranger"), "{output}");
}

#[test]
fn a_python_that_the_system_manages_is_left_alone() {
    needs!("venv");
    let scratch = python_setup("{ python = 'mesh>=2' }");
    scratch.prepare("mkdir -p sys/bin sys/lib/python3.11; touch sys/lib/python3.11/EXTERNALLY-MANAGED");
    scratch.prepare(
        "printf '#!/bin/sh\necho ImportError: mesh is too old; exit 1' >sys/bin/python; chmod +x sys/bin/python",
    );
    let output = session(&scratch, "$FIX --yes -- sys/bin/python");
    expect(&output, &["the system manages this Python", "status 1"]);
    assert!(!scratch.path().join(".venv").exists());
}

#[test]
fn a_conda_package_goes_into_the_active_environment() {
    needs!("micromamba", "bzip2");
    let scratch = with_rule("mesh-tool: {*}not found", "{ conda = 'mesh' }");
    scratch.prepare(
        r#"mkdir -p e/conda-meta pkg/{bin,info} conda-forge/{noarch,linux-64,linux-aarch64}; touch e/conda-meta/history
        printf '#!/bin/sh\necho it works\n' >pkg/bin/mesh-tool; chmod +x pkg/bin/mesh-tool; echo bin/mesh-tool >pkg/info/files
        index='"name": "mesh", "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": "noarch", "noarch": "generic"'
        echo "{$index}" >pkg/info/index.json; file=conda-forge/noarch/mesh-1.0-0.tar.bz2; tar -C pkg -cjf $file info bin
        for folder in conda-forge/*; do echo '{"packages": {}}' >$folder/repodata.json; done
        sum=$(sha256sum $file | cut -c-64)
        echo "{\"packages\": {\"mesh-1.0-0.tar.bz2\": {$index, \"sha256\": \"$sum\", \"size\": $(wc -c <$file)}}}" >conda-forge/noarch/repodata.json
        mkdir tools; ln -s "$(command -v micromamba)" tools/"#,
    );
    let active =
        "env -i HOME=$PWD PATH=$PWD/e/bin:$PWD/tools:/usr/bin:/bin CONDA_PREFIX=$PWD/e MAMBA_ROOT_PREFIX=$PWD/base";
    let output = session(&scratch, &format!("{active} MAMBA_CHANNEL_ALIAS=file://$PWD $FIX --yes -- sh -c mesh-tool"));
    expect_cured(&output, &["mesh 1.0 (new)"]);
}

#[test]
fn a_node_add_on_is_rebuilt() {
    needs!("npm");
    let scratch = with_rule("{package:word} was built for another Node", "{ npm-rebuild = '{package}' }");
    scratch.write("package.json", r#"{"dependencies": {"mesh": "1.0.0"}}"#);
    let manifest = r#"{"name": "mesh", "version": "1.0.0", "scripts": {"install": "echo > index.js"}}"#;
    scratch.write("node_modules/mesh/package.json", manifest);
    scratch.write("node_modules/mesh/index.js", "throw new Error('mesh was ' + 'built for another Node')");
    scratch.write("job.js", "require('mesh'); console.log('it works')");
    let offline = "npm_config_offline=true npm_config_ignore_scripts=false npm_config_cache=$PWD/cache";
    expect_cured(&session(&scratch, &format!("{offline} $FIX --yes -- node job.js")), &["npm rebuild mesh"]);
}

#[test]
fn a_stale_entry_leaves_the_search_path_and_the_line_to_keep_is_printed() {
    let scratch = with_rule("{folder:path}/libmesh.so.1: file too short", "{ path-remove = '{folder}' }");
    build_app(&scratch, "libmesh");
    scratch.write("old/libmesh.so.1", "x");
    let output = session(&scratch, "LD_LIBRARY_PATH=$PWD/old:$PWD/lib $FIX --yes -- ./app");
    expect_cured(&output, &["to keep them", &format!("export LD_LIBRARY_PATH={}/lib\n", scratch.path().display())]);
}

#[test]
fn a_folder_that_only_the_output_names_is_not_loaded_from() {
    let scratch = with_rule("look in {folder:path}", "{ path-add = '{folder}' }");
    scratch.write("job", "echo look in $PWD/lib; exit 3");
    scratch.write("lib/libmesh.so.1", "x");
    expect(&session(&scratch, "$FIX --yes -- sh job"), &["could not confirm for itself", "status 3"]);
}

#[test]
fn a_limit_and_a_variable_are_mended_in_two_rounds() {
    let needs = "{ when = 'lack == \"files\"', limit = 'open-files', value = '100' }, \
        { when = 'lack == \"mode\"', set = 'MODE', value = 'plain' }";
    let scratch = with_rule("the job lacks {lack:word}", needs);
    scratch.write(
        "job",
        "(exec 80</dev/null) || { echo the job lacks files; exit 1; }
        [ \"$MODE\" = plain ] || { echo the job lacks mode; exit 1; }; echo it works",
    );
    expect_cured(&session(&scratch, "ulimit -Sn 64; $FIX --yes -- bash job"), &["ulimit -Sn 100", "export MODE=plain"]);
}

/// A script that may not be run, and would not work with its line ends.
fn windows_script() -> Scratch {
    let needs = "{ when = 'why contains \"denied\"', executable = '{path}' }, \
        { when = 'why contains \"No such\"', unix-line-ends = '{path}' }";
    let scratch =
        with_rule("cannot execute \"{path:text}\": {why:rest}''', '''cannot execute {path:path}: {why:rest}", needs);
    scratch.write("job", "#!/bin/sh\r\necho it works\r\n");
    scratch
}

#[test]
fn a_scripts_mode_and_line_ends_are_mended_and_the_undo_restores_both() {
    let scratch = windows_script();
    let output = session(&scratch, "$FIX --yes -- ./job");
    expect_cured(&output, &[]);
    scratch.prepare(&format!("{}; test ! -x job", undo(&output)));
    assert_eq!(fs::read(scratch.path().join("job")).unwrap(), b"#!/bin/sh\r\necho it works\r\n");
}

#[test]
fn nothing_is_changed_without_consent() {
    needs!("python3");
    let scratch = windows_script();
    expect(&session(&scratch, "$FIX -- ./job; test -x job"), &["chmod u+x ./job", "there is no terminal", "status 1"]);
    expect(&session(&scratch, "$FIX --dry-run -- ./job; test -x job"), &["--dry-run was given", "status 1"]);
    scratch.write(
        "answer.py",
        "import os, pty, sys
def read(terminal):
    text = os.read(terminal, 4096)
    if b'[y/N]' in text:
        os.write(terminal, sys.argv[1].encode() + b'\\n')
    return text
pty.spawn(sys.argv[2:], read)",
    );
    expect(&session(&scratch, "python3 answer.py '' $FIX -- ./job; test -x job"), &["apply it?", "status 1"]);
    expect(&session(&scratch, "python3 answer.py y $FIX -- ./job"), &["the command works now"]);
}

#[test]
fn a_fix_that_does_not_help_is_tried_once() {
    let scratch = with_rule("it is broken", "{ executable = './job' }");
    scratch.write("job", "#!/bin/sh\necho run >>runs; echo it is broken; exit 7");
    expect(&session(&scratch, "$FIX --yes -- sh ./job"), &["did not cure it", "status 7"]);
    assert_eq!(fs::read_to_string(scratch.path().join("runs")).unwrap(), "run\nrun\n");
}

#[test]
fn after_a_failed_or_interrupted_installer_it_says_what_was_changed_and_what_was_not() {
    let scratch = with_rule("it is broken", "{ npm = 'mesh@2' }, { set = 'MODE', value = 'plain' }");
    for (end, said, status) in
        [("exit 9", "failed with status 9", "status 1"), ("kill -INT $$", "was interrupted", "status 130")]
    {
        scratch.write("node_modules/mesh/package.json", r#"{"version": "1.0.0"}"#);
        scratch.write(
            "bin/npm",
            format!("#!/bin/sh\necho '{{\"version\": \"2.0.0\"}}' >node_modules/mesh/package.json; {end}"),
        );
        // Tests that a script started in the background inherit an ignored SIGINT.
        let fix = "env --default-signal=INT $FIX --yes -- sh -c 'echo it is broken; exit 1'";
        let output = session(&scratch, &format!("chmod +x bin/npm; PATH=$PWD/bin:$PATH {fix}"));
        expect(
            &output,
            &[said, status, "mesh 1.0.0 -> 2.0.0", "npm install mesh@1.0.0", "not started:\nwhyfail:     export MODE"],
        );
    }
}
