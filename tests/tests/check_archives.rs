//! Tarballs and Debian packages, packed by the real tools.

use whyfail_tests::check::Site;
use whyfail_tests::needs;

/// A program whose library is reached through `$ORIGIN` and a link. It needs glibc 2.34.
const APP: &str = r#"
    library app/lib/libmesh.so.2.4 'int mesh(void) { return 0; }' -Wl,-soname,libmesh.so.2
    ln -s libmesh.so.2.4 app/lib/libmesh.so.2
    program app/bin/solver 'int main(void) { return mesh(); }' app/lib/libmesh.so.2 -Wl,-rpath,'$ORIGIN/../lib'
    ln app/bin/solver app/bin/solver2; printf '#!/bin/sh\n' >app/bin/start; chmod +x app/bin/start; app/bin/solver
    deb() { # NAME DEPENDS: packs the folder `root`
        mkdir -p root/DEBIAN
        printf 'Package: mesh\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\nDepends: %s\n' "$2" >root/DEBIAN/control
        dpkg-deb "${@:3}" --build root "$1" >/dev/null
    }
"#;

#[test]
fn a_tarball_is_judged_like_its_folder() {
    needs!("xz", "zstd", "bzip2");
    let site = Site::new(&format!("{APP}for end in tar tgz tar.xz tar.zst tar.bz2; do tar caf app.$end app; done"));
    let summary = site.expect_clear("./whyfail check app");
    for end in ["tar", "tgz", "tar.xz", "tar.zst", "tar.bz2"] {
        assert_eq!(site.expect_clear(&format!("./whyfail check app.{end}")), summary);
    }
    assert!(site.capture("./whyfail check --tree app.tgz").contains("app.tgz/app/lib/libmesh.so.2 (RUNPATH)"));
    site.expect("./whyfail check app.tgz --against centos7", "loader.glibc-too-old", &["needs glibc 2.34"]);

    site.prepare("rm app/lib/libmesh.so.2; tar czf unlinked.tgz app; rm -r app");
    let finding = site.expect("./whyfail check unlinked.tgz", "loader.library-not-found", &["libmesh.so.2"]);
    assert!(!finding["fixes"].to_string().contains("unlinked.tgz/app/lib"), "{finding:#}");
}

#[test]
fn a_deb_is_judged_as_it_would_be_installed() {
    let site = Site::new(&format!(
        "{APP}library root/usr/lib/$(uname -m)-linux-gnu/libshape.so.1 ''; library root/opt/mesh/lib/libgrid.so.1 ''
         program root/opt/mesh/bin/run 'int main(void) {{}}' root/usr/lib/*/lib* root/opt/mesh/lib/* -Wl,-rpath,/opt/mesh/lib
         deb whole.deb libc6 -Zxz
         rm root/usr/lib/*/lib*; deb lacking.deb 'libc6 (>= 2.34)' -Zgzip; deb depending.deb 'libc6, libshape1 | shape' -Znone
         rm -r root"
    ));
    for against in ["", "--against debian12"] {
        let tree = site.capture(&format!("./whyfail check --tree whole.deb {against}; echo $?"));
        assert!(tree.contains("whole.deb/opt/mesh/lib/libgrid.so.1 (RUNPATH)") && tree.ends_with("\n0\n"), "{tree}");
        assert!(tree.contains("-linux-gnu/libshape.so.1 (default)"), "{tree}");
    }
    site.expect("./whyfail check lacking.deb", "loader.library-not-found", &["libshape.so.1"]);
    assert!(site.expect_clear("./whyfail check depending.deb").contains("not checked: `libshape.so.1`"));
}

#[test]
fn a_malformed_archive_gets_a_clear_error_and_the_other_paths_are_checked() {
    let site = Site::new(&format!(
        "{APP}tar czf app.tgz app; head -c 1500 app.tgz >cut.tgz; seq 1000 | gzip >log.gz; echo '<html>' >page.deb
         mkdir root; cp -a app root; deb app.deb libc6; head -c 100 app.deb >short.deb; head -c -200 app.deb >cut.deb
         cp app.tgz flipped.tgz; printf damage | dd of=flipped.tgz bs=1 seek=900 conv=notrunc status=none
         mkdir loop; ln -s a loop/b; ln -s b loop/a; ln -s a loop/liba.so; tar cf loop.tar loop
         cp app.tgz deep.tgz; for i in $(seq 12); do gzip <deep.tgz >next; mv next deep.tgz; done"
    ));
    for (name, words) in [
        ("cut.tgz", "cannot be unpacked"),
        ("flipped.tgz", "cannot be unpacked"),
        ("log.gz", "holds no tar archive"),
        ("page.deb", "it is not a Debian package"),
        ("short.deb", "cannot check short.deb"),
        ("cut.deb", "cannot be unpacked"),
        ("loop.tar", "it holds no program or library"),
        ("deep.tgz", "more than 12 layers"),
    ] {
        site.expect_error(&format!("./whyfail check {name}"), words);
    }
    site.expect_error("./whyfail check cut.tgz app.deb --against centos7", "needs glibc 2.34");
}
