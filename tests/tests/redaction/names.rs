//! Names and addresses go, and what a diagnosis needs stays.

use whyfail_core::{Catalogue, Detail, Redactor};

use crate::{CATALOGUE, redact, without};

const PERSONAL: &[(&str, &[&str])] = &[
    ("Mar  2 10:11:12 atlas kernel: hello\nlost atlas-ib", &["atlas"]),
    ("Mar  2 10:11:12 n7.hpc.example.org kernel: x\nto n9.hpc.example.org", &["n7", "n9", "example"]),
    ("\x1b]0;ana@box7: ~\x07\x1b[32mana@box7\x1b[0m:\x1b[34m~\x1b[0m$ ls /scratch/ana_data", &["ana", "box7"]),
    ("[li.wei@login02 run]$ id\nuid=1000(bob) gid=1000(bob)", &["li.wei", "login02", "bob"]),
    ("/home/张三/app C:\\Users\\tom\\x /Users/eve", &["张三", "tom", "eve"]),
    ("{\"log\":\"/home/ana/x\\nana left\"} 用户ana退出", &["ana"]),
    ("Linux orion 6.8.0-45-generic #45 SMP\n  host      : vega.lab\nNodeName=lyra", &["orion", "vega", "lyra"]),
    ("*** JOB 12 ON gpu018 CANCELLED AT 10:11 ***\nsrun: error: gpu019: task 3: Killed", &["gpu018", "gpu019"]),
    ("SLURM_JOB_NODELIST=login1,gpu[017-020,031],big2", &["login1", "gpu", "017", "031]", "big2"]),
    ("Accepted publickey for carol from 8.8.4.4 port 22", &["carol", "8.8.4.4"]),
    ("peer 10.8.0.4<41877> cuda 192.168.1.20, 203.0.113.9. eth0:10.1.2.3", &["10.8.0", "192.168", "203.0", "10.1.2"]),
    ("eth0:fe80::a00:27ff:fe4e:66a1%eth0 [2a01:4f8:c0c:1::2]:80", &["66a1", "4f8"]),
    ("cuda:0 uses eth0:10.1.2.3", &["10.1.2"]),
    ("ether 08:00:27:4e:66:a1 or 08-00-27-4E-66-A1", &["27:4e", "27-4E"]),
    ("write to ana.b+x@example.org.", &["ana", "example"]),
    ("Serial Number : 1324821055937\n0, 1324821055937, A100", &["1324821055937"]),
    ("UUID: GPU-1f0c2d3e-aaaa-4000-8000-0123456789ab", &["1f0c2d3e", "0123456789ab"]),
    ("[c10d] The client socket has failed to connect to [orchid.hpc.example.org]:29500", &["orchid", "example"]),
    ("[c10d] The IPv6 network addresses of (tulip, 29500) cannot be retrieved", &["tulip"]),
    ("The node 'tulip_4711_0' has failed to send a keep-alive heartbeat", &["tulip"]),
    ("NCCL WARN socketProgress: Connection closed by remote peer tulip-ib0<48211>", &["tulip"]),
    ("ssh: connect to host tulip port 22: No route to host", &["tulip"]),
    ("ssh: Could not resolve hostname tulip: Name or service not known", &["tulip"]),
    ("  Local host:   tulip\n  Peer hostname: orchid (10.9.8.7)", &["tulip", "orchid"]),
    ("mpirun noticed that process rank 3 with PID 0 on node tulip exited on signal 9", &["tulip"]),
    ("Mon Jul  2 19:35:38 2018[1,8]<stderr>:[tulip-007:20496] pml.c:296 Error", &["tulip"]),
    ("   7 Mar  2 10:11:12 tulip sshd[812]: hello", &["tulip"]),
    ("/scratch/quarks/ximena/run /home/phys/jorunn.vik/a /mnt/weka/quentin/.conda", &["ximena", "jorunn", "quentin"]),
    ("Node:         n14/10.77.1.13", &["n14", "10.77"]),
    ("lost ip-10-77-1-7.ec2.internal", &["10-77", "ec2"]),
    ("Mar  2 10:11:12 tulip017 kernel: x\nwaiting for tulip018", &["tulip"]),
    ("connect to 11.24.3.17 failed\nskipping 11.24.3.17, and 29.77.140.3", &["11.24", "29.77"]),
    ("-rwxr-xr-x 1 quentin quarks 8120 Mar  2 10:11 app", &["quentin", "quarks"]),
    ("quentin   4711 99.0  1.2 81234 4120 ?  Sl  10:11  4:12 python", &["quentin"]),
    ("quentin   4711     1  0 10:11 ?  00:04:12 python", &["quentin"]),
    ("sudo:  quentin : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/ls", &["quentin"]),
    ("[sudo] password for quentin: ", &["quentin"]),
    ("/home/students/quentin/a /global/homes/j/jorunn/b /home1/08123/ximena/c", &["quentin", "jorunn", "ximena"]),
    ("/media/quentin/disk /scratch/jorunn /data2/ximena/run.py", &["quentin", "jorunn", "ximena"]),
    ("/mnt/c/Users/Quentin Ximenes/a and /Users/Jorunn␣Vik/b", &["Quentin", "Ximenes", "Jorunn", "Vik"]),
    ("/home/王小明/a\n请联系王小明处理", &["小明"]),
    (r"\/home\/quentin\/a %2Fhome%2Fjorunn%2Fb C:\\Users\\ximena\\c", &["quentin", "jorunn", "ximena"]),
    (r"/home/\u738b\u660e/a /home/\347\216\213\346\230\216/b &#x2F;home&#x2F;quentin", &["u738b", "347", "quentin"]),
    ("/ocean/projects/cis240052p/quentin/a /fsx/jorunn/b /x/y/ximena/code/c", &["quentin", "jorunn", "ximena"]),
    ("/x/zhangxiaoming/a /tmp/triton_quentin", &["xiaoming", "quentin"]),
    ("#SBATCH -A quarks\n#SBATCH --exclude=tulip\nUser/Group: quentin/jorunn", &["quarks", "tulip", "quentin"]),
    ("Job was executed on host(s) <4*tulip>, in queue <gpu>, as user <quentin>", &["tulip", "quentin"]),
    ("tulip slots=8\npdsh@orchid: vega: ssh exited with exit code 1", &["tulip", "orchid", "vega"]),
    ("tulip   Ready   <none>   12d   v1.28.2\nnode/orchid cordoned", &["tulip", "orchid"]),
    ("fatal: [tulip]: FAILED! => {}\njava.net.UnknownHostException: orchid", &["tulip", "orchid"]),
    ("wandb: Currently logged in as: quentin (quarks).", &["quentin", "quarks"]),
    ("on DESKTOP-4K7Q2ZX and Quentins-MacBook-Pro", &["4K7Q2ZX", "Quentin"]),
    ("/home/physics/quentin/a /scr/jorunn/b /well/quarks/projects/ukb-1867/ximena/c", &["quentin", "jorunn", "ximena"]),
    (r"cd /storage/groups/quentin; D:\Jorunn\a.py -L/tank/ximena/lib", &["quentin", "Jorunn", "ximena"]),
    ("/tank/quentin/a is not in /tank/quentin", &["quentin"]),
    ("/tank/quentin/a\nquentin left\nUSER=quentin", &["quentin"]),
    ("mail ximena.vik@example.org\nqueued for ximena and vik", &["ximena", "vik"]),
    ("Hi Ximena, I asked Tobias Lindqvist and @qtin about it.", &["Ximena", "Tobias", "Lindqvist", "qtin"]),
    ("Author: Jorunn Vik\nBuilt by quentin on tulip", &["Jorunn", "Vik", "quentin", "tulip"]),
    ("请联系王小明，或问李老师", &["小明", "李"]),
    ("JobID  JobName  Account  State\n-----  -------  -------  -----\n7      a        quarks   FAILED", &["quarks"]),
    ("HOSTNAME  ARCH      NCPU\ntulip     lx-amd64  64\norchid    -", &["tulip", "orchid"]),
    ("$ whoami\nquentin\n$ hostname\ntulip", &["quentin", "tulip"]),
    ("cannot load it on tulip716\nscp a orchid:/tmp/\nPBS_SERVER=lupin", &["tulip", "orchid", "lupin"]),
    ("mpirun -np 4 -H localhost:2,tulip:1,orchid:1 a", &["tulip", "orchid"]),
    ("- 7 Nov 9 12:01:01 tulip/tulip crond[29]: x\n- 8 Nov 9 12:01:41 src@orchid dhcpd: y", &["tulip", "orchid"]),
    ("rhost=061092085098.example.org\ntulip-01:/cm/shared> ls", &["0610", "example", "tulip"]),
    ("/home/ana/work/pi_zhao/a /opt/igor/b (Jorunn Vik <jv@example.org>)", &["zhao", "igor", "Jorunn", "Vik"]),
    ("ana@cu01:~$ ssh www1\nhostname=frank", &["cu01", "www1", "frank"]),
];

#[test]
fn personal_details_go_and_a_second_pass_changes_nothing() {
    let complaints: Vec<String> = PERSONAL.iter().filter_map(|(text, details)| without(text, details).err()).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    assert!(redact("/home/students/quentin/a").starts_with("/home/students/user-"));
}

#[test]
fn what_a_diagnosis_needs_stays() {
    for text in [
        "cuDNN 8.9.7.29, and 9.1.0.70\r\n",
        "nvidia-curand-cu12  10.3.2.106\nlibcufft.so.10.9.0.58\nTensorRT-10.0.1.6/lib\nupgraded cudnn from 8.9.7.29",
        "VBIOS Version : 92.00.45.00.03\nFirmware version: 96.10.38.1",
        "connect [127.0.1.1]:6021, 172.17.0.1<40211>, 0.0.0.0:80, [::1]:80, netmask 255.255.255.0",
        "0000:3b:00.0 at 10:11:12 in c10::cuda::add, dead::beef, run-26-03-02-10-11-12",
        "stat@GLIBC_2.33 matmul@libcublasLt.so.11 f@libm.so user@1000.service git@github.com:a/b",
        "/root/x /home/miniconda3/lib /home/train.py root@localhost:~# ls",
        "max_tokens=4096 eos_token=</s> unexpected token: foo; /etc/passwd: No such file; token=$HF_TOKEN",
        "hf_hub_download_with_retries Serial Number : N/A Serial: 8250/16550 driver",
        "Linux version 6.8.0-45 #45, cannot resolve host: Name or service not known, https://pytorch.org/docs",
        "ClusterUUID : 00000000-0000-0000-0000-000000000000",
        "Build ID: 3f1c9a7be0d24c58a6b1f07e92d3c4b5a6978812 at 0x00007f3a9c2b41d0, sha256:0b1f07e92d3c4b5a69788123f1c9a7be",
        "undefined symbol: _ZN3c104cuda9SetDeviceEi, _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm",
        "/nix/store/9xk2mq7vhz4wj1bd8frc5ny3lgps06ai-glibc-2.39/lib py310h06a4308_0 sm80_xmma_gemm_f16f16_f16f32_f32_tn_n",
        "key=model.layers.0.conv1 KeyError: 'layer1'",
        "PWD=/opt/app --password-stdin --token --verbose password: ****",
        "unable to create session key: disk quota exceeded, org.freedesktop.login1, X.Org X Server 1.21.1.11",
        "on this host systemd[1]: /org/freedesktop/login1 libnvidia-compute-550:amd64",
        "/opt/easybuild/software/GCC /opt/conda/conda-bld/pytorch_1616554793803/work/c10 /usr/include/sunrpc/a",
        "test_password ... ok, Recall@100, dims[10-20], redis@sha256:12345678",
        "TestDistBackendWithSpawn cudaErrorInvalidDeviceFunction https://download.pytorch.org/whl/cu121",
        "/data/checkpoints/run_v2/a /mnt/shared/Qwen2-7B/a /opt/quarks/lib /tank/models/quarks/a /tank/gcc-9.3.0/x/a",
        "Memory at fb080000, no kernel on gfx1100, up on wlan0, Front Headphone Jack, Intel Xeon Platinum",
        "GC Thread#0 640x480@60Hz Outer$Inner1 Object@1b6d3586 f(Matrix3d& a) m2048@0xd073c000",
        "Inner Error! Wrong password, Sorry! See npm/cli#4828 and group__CUDART__TYPES_1g3f51e3575c2178246db0a94a430e0038",
        "ACPI: Found 2 idle states\nNode 0 DMA32 free:57856kB\npam_unix(gdm-password:session): session opened",
        "gdm-x-session[1228]: (II) AMDGPU(0): 00ffffffffffff0009e54a0900000000",
        "IO errors on sdb1-8 and on nvme0n1p2, required by /tmp/.mount_DBX_0.KfaMjN/usr/lib/liblcms2.so.2",
        "| password | yes |\n| timeout | sixty |",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_name_that_is_a_word_of_some_message_is_replaced_only_as_a_name() {
    let redacted = redact("Mar  2 10:11:12 driver kernel: bad driver");
    assert!(redacted.contains(" host-") && redacted.ends_with("kernel: bad driver"), "{redacted}");
}

#[test]
fn a_package_keeps_its_name_where_a_folder_is_named_after_it() {
    let redacted = redact("/tank/quarks/a.py: No module named 'quarks'");
    assert!(redacted.starts_with("/tank/name-") && redacted.ends_with("'quarks'"), "{redacted}");
}

#[test]
fn a_line_is_searched_again_where_only_its_digits_differ() {
    without("1.2.3.4 is up\n9.2.3.4 is up\n99.1.2.3 is up\n29.1.2.3 is up\n10.1.2.3 is up", &["99.1", "10.1"]).unwrap();
    without("db:1234:shop:ana:fakefake\ndb:5432:shop:ana:feintfeint", &["feint"]).unwrap();
}

#[test]
fn notes_give_what_a_second_search_would_and_count_only_for_their_own_text() {
    let text: String = PERSONAL.iter().map(|(text, _)| format!("{text}\n")).collect();
    let redacted = |notes_of: &str| {
        let mut redactor = Redactor::new(&CATALOGUE, b"salt");
        let notes = Redactor::new(&CATALOGUE, b"salt").learn_noting(notes_of);
        redactor.learn(&text);
        redactor.redact_noted(&text, &notes)
    };
    assert_eq!(redacted(&text), redact(&text));
    assert_eq!(redacted("another text"), redact(&text));
}

#[test]
fn a_short_name_in_another_case_is_another_word() {
    let redacted = redact("Mar  2 10:11:12 gpu3 kernel: GPU3 is degraded, says Ximena of /home/ximena");
    assert!(redacted.contains("GPU3 is") && !redacted.contains("gpu3") && !redacted.contains("imena"), "{redacted}");
}

#[test]
fn pseudonyms_follow_the_salt_and_keep_hosts_and_networks_apart() {
    let catalogue = Catalogue::default();
    let text: String = (0..10_000).map(|node| format!("node{node:05}: up\n")).collect();
    let redacted = redact(&text);
    assert_eq!(redacted.lines().collect::<std::collections::BTreeSet<_>>().len(), 10_000);
    assert_eq!(redact("node00007: up").trim(), redacted.lines().nth(7).unwrap());
    assert_ne!(Redactor::new(&catalogue, b"other").redact("node7: up"), redact("node7: up"));
    let network = |address: &str| redact(address).rsplit_once('.').unwrap().0.to_owned();
    assert_eq!(network("10.1.2.3"), network("10.1.2.4"));
    assert_ne!(network("10.1.2.3"), network("10.1.3.3"));
}

#[test]
fn the_list_of_replacements_holds_no_secret() {
    let catalogue = Catalogue::default();
    let mut redactor = Redactor::new(&catalogue, b"salt");
    redactor.know_user("ana");
    redactor.redact("ana, ana: password=hunter2");
    let listed: Vec<_> = redactor.replacements().into_iter().map(|it| (it.detail, it.original, it.count)).collect();
    assert_eq!(listed, [(Detail::Secret, "…".into(), 1), (Detail::User, "ana".into(), 2)]);
}

#[test]
fn no_cut_or_splice_panics() {
    let all: String = PERSONAL.iter().map(|(text, _)| *text).collect();
    for (at, _) in all.char_indices() {
        let spliced = format!("{}é{}", &all[..at], &all[at..all.ceil_char_boundary(at + 40)]);
        let tail = &spliced[spliced.floor_char_boundary(at.saturating_sub(60))..];
        assert_eq!(redact(tail).matches('\n').count(), tail.matches('\n').count());
    }
}
