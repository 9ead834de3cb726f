//! The messages of `NullPointerException`.

use davit_classfile::{ClassFile, bytecode, null_message};

use crate::builder::compile;
use crate::pipeline::UNTRUSTED;

fn messages(debug_option: &str) -> Vec<String> {
    let bytes = compile("Nulls.java", debug_option).remove(0);
    let class = ClassFile::parse(&bytes, &UNTRUSTED).unwrap();
    let messages = class.methods.iter().filter(|method| method.name != b"<init>").map(|method| {
        let code = method.code(&class.pool).unwrap();
        let indices: Vec<_> = bytecode::instructions(&code.bytes).map(|(bci, _)| bci as u16).collect();
        null_message::describe(&class, method, &code, indices[indices.len() - 2]).unwrap_or_default()
    });
    messages.collect()
}

#[test]
fn messages_name_the_action_and_the_source() {
    let expected = [
        r#"Cannot invoke "String.length()" because "<parameter2>" is null"#,
        r#"Cannot read the array length because "<local1>" is null"#,
        r#"Cannot read field "next" because "Nulls.grid[<parameter1>][2].next" is null"#,
        r#"Cannot read field "next" because "next.next.next.next.next" is null"#,
        r#"Cannot invoke "java.lang.StringBuilder.append(StringBuffer)" because the return value of "Nulls.path(int)" is null"#,
        "Cannot load from byte/boolean array",
        "",
    ];
    assert_eq!(messages("-g:none"), expected);
    assert_eq!(messages("-g")[0], r#"Cannot invoke "String.length()" because "second" is null"#);
}
