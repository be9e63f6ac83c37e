use std::fs;

use tests::Fixture;

fn fixture() -> Fixture {
    Fixture::new("basics", "unequal")
}

#[test]
fn large_values_are_shown_as_a_diff_and_reports_keep_the_message() {
    let fixture = fixture();
    let xml = fixture.path("report.xml");
    let run = fixture.run(&["large", "--xml", xml.to_str().unwrap()]);
    run.expect_code(101).expect_text(
        r#"assertion `left == right` failed: after the import
diff (- left, + right):
@@ [13].name @@
   User {
     id: 13,
-    name: "user number 13",
                   ^
+    name: "user nunber 13",
                   ^
     tags: [
       "new",
"#,
    );
    assert!(!run.stdout.contains("user number 2"), "{run}");
    fixture.run(&["large", "--color=always"]).expect_text("nu\x1b[7mn\x1b[27mber");

    let whole = "\n right: [User { id: 0, name: ";
    let (xml, json) = (fs::read_to_string(xml).unwrap(), fixture.json(&["large"]));
    for report in [xml, json.field("large", "message"), json.field("large", "stdout")] {
        assert!(report.contains(whole) && !report.contains("diff ("), "{report}");
    }
}

#[test]
fn a_string_is_compared_line_by_line() {
    let expected = "- the 語 second\\n\n         ^^^^\n+ the 語 2nd\\n\n         ^\n";
    fixture().run(&["lines"]).expect_text("@@ line 2 @@\n \"one\\n\n").expect_text(expected);
}

#[test]
fn the_message_stands_where_a_diff_would_not_help() {
    let run = fixture().run(&["small", "alike", "ambiguous"]);
    run.expect_text("  left: [1, 2]\n right: [1, 3]\n").expect_text(" right: Some(User { id: 19");
    run.expect_text("NaN]\nnote: the two values print the same\n");
    assert!(!run.stdout.contains("diff ("), "{run}");
}
