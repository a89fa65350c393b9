use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Stands for the secret in the samples. It is put together here so that no scanner takes it for a real one.
fn filled(sample: &str) -> String {
    sample.replace("§", &["q7Zr4Kx9", "Wm2Tb8Ld", "5Vn3Hs6J", "y1Pc0GfA", "e4Ui"].concat())
}

#[test]
fn secrets_go_and_what_is_around_them_stays() {
    for (sample, expected) in [
        (
            "get https://me:p@ss@host/a?v=1&access_token=abc failed",
            "get https://***@host/a?v=1&access_token=*** failed",
        ),
        ("'http://me:ab/cd/e+f=@host/x'", "'http://***@host/x'"),
        ("https://me@corp.example:ab/cd@host", "https://***@host"),
        ("https://me:p@ss/w0rd@host/@scope/pkg", "https://***@host/@scope/pkg"),
        ("https://me:1234/Tr0ub4dor@host", "https://***@host"),
        ("https://§@host/x", "https://***@host/x"),
        ("https://host/cb#access_token=abc", "https://host/cb#access_token=***"),
        ("https://host/?jwt=abc&amp;token=def", "https://host/?jwt=***&amp;token=***"),
        (
            r#""https:\/\/me:pw@host\/x?a=1\u0026key=abc""#,
            r#""https:\/\/***@host\/x?a=1\u0026key=***""#,
        ),
        ("using ghp_§ now", "using *** now"),
        ("Authorization: Bearer §", "Authorization: Bearer ***"),
        ("export DB_PASSWORD=hunter2; run", "export DB_PASSWORD=***; run"),
        ("MY_TOKEN='two words'", "MY_TOKEN='***'"),
        ("set -gx FOO_SECRET hunter2", "set -gx FOO_SECRET ***"),
        ("machine host login me password hunter2", "machine host login me password ***"),
        ("account a\r\npassword hunter2\r\n", "account a\r\npassword ***\r\n"),
        ("[client]\npassword=correcthorse\n", "[client]\npassword=***\n"),
        ("-set imap_pass = \"hunter2\"", "-set imap_pass = \"***\""),
        ("    token: §", "    token: ***"),
        ("localhost:5432:db:me:hunter2", "localhost:5432:db:me:***"),
        ("export DB_PASSWORD='$up3rsecret'", "export DB_PASSWORD='***'"),
        ("SMTP_PASSWORD=abcd efgh;ijkl\nnext", "SMTP_PASSWORD=***\nnext"),
        ("let $DB_PASSWORD = 'hunter2'", "let $DB_PASSWORD = '***'"),
        ("export MYSQL_PWD=hunter2", "export MYSQL_PWD=***"),
        ("export RAILS_MASTER_KEY=§", "export RAILS_MASTER_KEY=***"),
        ("(setq gptel-api-key \"§\")", "(setq gptel-api-key \"***\")"),
        (
            "\"name\": \"DB_PASSWORD\",\n  \"value\": \"hunter2\"",
            "\"name\": \"DB_PASSWORD\",\n  \"value\": \"***\"",
        ),
        ("password: |\n  two words", "password: |\n  ***"),
        ("Pass hunter2 # work", "Pass *** # work"),
        (
            "machine h login me port 993 password \"two words\"",
            "machine h login me port 993 password \"***\"",
        ),
        ("poll h user \"me\" password \"hunter2\"", "poll h user \"me\" password \"***\""),
        ("<password>hunter2</password>", "<password>***</password>"),
        ("user = \"me:hunter2\"", "user = \"me:***\""),
        ("mysql -uroot -phunter2 db", "mysql -uroot -p*** db"),
        ("docker login -u me -p hunter2", "docker login -u me -p ***"),
        ("< Set-Cookie: sessionid=hunter2", "< Set-Cookie: sessionid=***"),
        ("https://host/services/T01/B02/§", "https://host/services/T01/B02/***"),
        ("mysql --password=hunter2 db", "mysql --password=*** db"),
        ("//host/:_authToken=§", "//host/:_authToken=***"),
    ] {
        assert_eq!(redact(&filled(sample)), expected);
    }
}

#[test]
fn what_only_looks_like_a_secret_stays() {
    for text in [
        "https://host/@scope/pkg",
        "http://localhost:4873/@scope/pkg",
        "http://[::1]:4873/@scope/pkg",
        "ssh://git@host:22/me/repo@v1",
        "https://me:${TOKEN}@host/x?key=$KEY",
        "export GITHUB_TOKEN=$(pass show github)",
        "export API_KEY=\"$OTHER\"",
        "PASSWORD_STORE_DIR=~/.pass",
        "//host/:_authToken=${NPM_TOKEN}",
        "passwordeval \"pass show mail\"",
        "sudo: a password is required",
        "export GPG_KEY=0x1234567890ABCDEF1234",
        "SSH_AUTH_SOCK=/run/user/1000/ssh OLDPWD=/tmp PWD=/tmp",
        "mysql -u root -p db",
        "let $PGPASSWORD = b:dbext_passwd",
        "env OS_PASSWORD=(pass show cloud) nova",
        "signingKey = \"~/.ssh/id_ed25519\"",
        "https://git::@host/%s.git",
        "CHARS_PER_TOKEN=4 # a guess",
        "TOKEN='$GITHUB_TOKEN'",
        "me ALL=NOPASSWD: /sbin/ip",
        "GH_TOKEN = os.environ.get(\"GH_TOKEN\")",
        "https://host/search?keywords=dot",
        "spark://CoarseGrainedScheduler@host:1",
        "Enter password: ",
        "give --token TOKEN or --password-stdin",
        "'phx.gen.secret:Generates a secret'",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ] {
        assert_eq!(find(text), [], "{text}");
    }
}

#[test]
fn a_private_key_goes_even_if_one_end_is_cut_off() {
    let begin = ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" ");
    let end = begin.replace("BEGIN", "END");
    let body = filled("§§\n§§\nAAAA==");
    for text in [
        format!("before\n{begin}\n{body}\n{end}\n$ after"),
        format!("before\n{begin}\n{body}\n$ after"),
        format!("{body}\n{end}\n$ after"),
    ] {
        let redacted = redact(&text);
        assert!(!redacted.contains("q7Zr") && redacted.ends_with("\n$ after"), "{redacted}");
        assert_eq!(redacted.lines().count(), text.lines().count());
        assert_eq!(find(&text)[0].kind, SecretKind::PrivateKey);
    }

    let mut redactor = LineRedactor::default();
    let log = format!("{begin}\n{body}\n{end}\ndone");
    let lines: Vec<_> = log.lines().map(|line| redactor.line(line)).collect();
    assert_eq!(lines[1..], [MASK, MASK, MASK, &end, "done"]);
}

#[test]
fn a_secret_is_found_far_into_a_large_text() {
    let text = "é line of nothing much\n".repeat(30_000) + &filled("ghp_§");
    assert!(redact(&text).ends_with("much\n***"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_password_survives(before in "[a-z ]{0,9}", password in "Z([A-Za-z0-9%:@!]{0,20}|[A-Za-z0-9+/=]{0,20})") {
        let text = format!("{before}https://me:{password}@host/x");
        prop_assert_eq!(redact(&text), format!("{before}https://***@host/x"));
        prop_assert_eq!(redact_urls(&text), redact(&text));
    }

    #[test]
    fn any_text_keeps_its_lines(text in "(\\PC|\n|TOKEN=|://|password |@|é){0,40}") {
        prop_assert_eq!(redact(&text).matches('\n').count(), text.matches('\n').count());
    }
}
