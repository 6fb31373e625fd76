//! No secret here is real, and none stands in this file in a shape that a scanner would take for one.

use whyfail_core::Redactor;

use crate::{CATALOGUE, redact, without};

/// `§` is the secret. Each form is tried with each of [`VALUES`].
const FORMS: &[&str] = &[
    "DB_PASS=§",
    "MYSQL_PWD=§ mysql",
    "export OPENAI_KEY=§",
    "SECRET_KEY_BASE=§",
    "密码：§，请勿外传",
    "Server=db;Uid=sa;Pwd=§;Encrypt=yes",
    "AccountName=a;AccountKey=§;EndpointSuffix=b",
    "GET /blob?sv=2&sig=§&se=3 HTTP/1.1",
    "GET /maps?key=§",
    r#"{"auths":{"registry":{"auth":"§"}}}"#,
    "    client-key-data: §",
    "Cookie: theme=dark; sid=§",
    "['serve', '--api-key', '§', '--port', '80']",
    "serve --api-key § --port 80",
    "mysql -h db -p§ shop",
    "curl -u ana:§ https://github.com",
    "ENV DB_PASSWORD §",
    "<password>§</password>",
    r#"<add key="ClearTextPassword" value="§" />"#,
    "- name: DB_PASSWORD\n  value: §",
    "{\n  \"name\": \"API_TOKEN\",\n  \"value\": \"§\"\n}",
    "password: |\n  §\nport: 80",
    r#"#3 0x55bb in login (password=0x55bb "§", n=1) at a.c:3"#,
    "connect(password=b'§', port=1)",
    r#"{"log":"{\"password\": \"§\"}\n"}"#,
    "{&quot;client_secret&quot;:&quot;§&quot;}",
    "os.environ['HF_TOKEN'] = '§'",
    "Authorization: Bearer §",
    "git clone https://§@github.com/a/b",
    "postgres://ana:§@db:5432/shop",
    "machine github.com login ana password §",
    "sshpass -p § ssh a",
    "echo '§' | docker login --password-stdin",
    "CREATE USER a IDENTIFIED BY '§';",
    "args:\n- --password\n- §",
    "variable \"db_password\" {\n  type = string\n  default = \"§\"",
    r#"DriverManager.getConnection(url, "root", "§");"#,
    "https_proxy=ana:§@proxy:8080",
    "mc alias set store http://localhost:9000 ana §",
    "snmpwalk -v2c -c § localhost",
    "::add-mask::§",
    "set authentication password cipher §",
    "パスワード: §",
    "user,password,role\nana,§,admin",
    "| user | password |\n|---|---|\n| ana | § |",
    "PASSWORD=§\nlogin with § failed",
];

const VALUES: &[&str] = &["fakefake", "Fake4Tests", "$fake4Tests", "*fake4Tests", "-fake4Tests", "fake!4+Tests=="];

#[test]
fn a_value_under_a_secret_name_goes_whatever_the_syntax_and_reaches_no_list() {
    let mut complaints = Vec::new();
    for text in FORMS.iter().flat_map(|form| VALUES.iter().map(|value| form.replace('§', value))) {
        complaints.extend(without(&text, &["ake", "Tests"]).err());
        let mut redactor = Redactor::new(&CATALOGUE, b"salt");
        redactor.redact(&text);
        let listed = redactor.replacements().into_iter().map(|replacement| replacement.original);
        complaints.extend(listed.filter(|original| original.contains("ake") || original.contains("Tests")));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn a_word_that_looks_like_a_password_goes_near_a_hint_or_with_its_marks() {
    for text in [
        "the password that we set last week was Fake4Tests, I think",
        "10.1.2.3,deploy,Fake4Tests",
        "sign in as admin/Fake4Tests",
        "expect \"Password:\"\nsend \"Fake4Tests\\r\"",
        "register(address, \"Fake4Tests!\")",
        "got F@ke4Tests back",
    ] {
        without(text, &["4Tests"]).unwrap();
    }
}

#[test]
fn only_the_value_goes() {
    for form in
        ["Pwd=§;Encrypt=yes", r#"(password=0x55bb "§", n=1)"#, "f(password=b'§')", "?sig=§&se=3", r#"\"pwd\":\"§\""#]
    {
        assert_eq!(redact(&form.replace('§', "Fake4Tests")), form.replace('§', "secret-1"));
    }
    assert_eq!(redact("password: fake words here\n"), "password: secret-1\n");
    assert_eq!(redact(r#"{"pwd": "fa\"ke", "n": 1}"#), r#"{"pwd": "secret-1", "n": 1}"#);
}

/// Characters of the alphabet, in an order that only the seed decides.
fn generated(alphabet: &str, len: usize, seed: u64) -> String {
    let mut state = seed;
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        char::from(alphabet.as_bytes()[(state >> 33) as usize % alphabet.len()])
    };
    (0..len).map(next).collect()
}

fn base62() -> String {
    ('a'..='z').chain('A'..='Z').chain('0'..='9').collect()
}

#[test]
fn a_long_random_token_goes_without_a_name() {
    for (alphabet, len) in [(base62(), 32), (base62() + "+/", 40), (base62() + "-_", 43)] {
        let text: String = (0..500).map(|seed| format!("got {} back\n", generated(&alphabet, len, seed))).collect();
        let gone = redact(&text).lines().filter(|line| line.starts_with("got secret-") && line.len() < 20).count();
        assert!(gone >= 490, "{gone} of 500 with {len} characters");
    }
}

#[test]
fn an_issued_token_goes_however_plain_it_looks() {
    for prefix in ["ghp", "hf", "npm"] {
        without(&format!("using {prefix}_{}", "fake".repeat(9)), &["fake"]).unwrap();
    }
}

#[test]
fn a_private_key_goes_to_its_last_line_in_any_wrapping() {
    for kind in ["RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"] {
        let (dashes, body) = ("-".repeat(5), "fake".repeat(16));
        let key = format!(
            "{dashes}BEGIN {kind}{dashes}\nVersion: 1\n\n{body}\nfake==\n=fake\n{dashes}END {kind}{dashes}\ndone\n"
        );
        let prefixed: String = key.lines().map(|line| format!("[rank0]: {line}\n").replace(": \n", ":\n")).collect();
        for text in [key.replace('\n', "\r\n"), key.replace('\n', "\\n"), prefixed, key] {
            without(&text, &["fake"]).unwrap();
            assert!(redact(&text).contains("done"));
        }
    }
}

#[test]
fn a_password_that_is_also_a_name_is_in_no_list() {
    let mut redactor = Redactor::new(&CATALOGUE, b"salt");
    redactor.redact("/home/zork/a\npassword=zork\n");
    assert!(redactor.replacements().iter().all(|replacement| replacement.original == "…"));
}
