//! One symbol for each client, and the Go function that refers to it. `ci/go-split` cuts the library along them.

use heck::ToSnakeCase;
use indoc::formatdoc;

use crate::{
    NOTICE,
    model::{Line, Model},
    text::each,
};

pub fn rust(model: &Model) -> String {
    let function = |Line { tag, name, is_secret }: &Line| {
        let link = if *is_secret { "link_secret_source" } else { "link_source" };
        let body = format!("clients::{link}::<dagstack_config::{name}>(\"{tag}\")");
        format!("\n#[unsafe(no_mangle)]\nextern \"C\" fn {}() {{\n    {body};\n}}\n", symbol(name))
    };
    formatdoc! {r#"
        // {NOTICE}
        //! Each function makes one client known to the commands. A program holds only those whose function it refers to.

        use dagstack_config::host::clients;

        #[unsafe(no_mangle)]
        extern "C" fn dsc_link_store() {{
            dagstack_config::host::link_store();
        }}

        #[unsafe(no_mangle)]
        extern "C" fn dsc_link_json_schema() {{
            dagstack_config::host::link_json_schema();
        }}

        #[unsafe(no_mangle)]
        extern "C" fn dsc_link_sops_kms() {{
            dagstack_config::host::link_sops_kms();
        }}
        {functions}"#,
        functions = each(&model.lines, function),
    }
}

pub fn go(model: &Model) -> String {
    let names = || ["Store", "JSONSchema", "SopsKMS"].into_iter().chain(model.lines.iter().map(|line| &*line.name));
    formatdoc! {r#"
        // {NOTICE}

        package native

        // These take each function's address. cgo compiles a wrapper for a call, and every program would link that wrapper
        // and so the client. An address is linked only if the Go code that takes it is.

        /*
        {declarations}
        static void run(void *function) {{ ((void (*)(void))function)(); }}
        */
        import "C"
        {functions}"#,
        declarations = each(names(), |name| format!("void {}(void);\n", symbol(name))),
        functions = each(names(), |name| {
            format!("\n// Link{name} adds that client to the program.\nfunc Link{name}() {{ C.run(C.{}) }}\n", symbol(name))
        }),
    }
}

fn symbol(name: &str) -> String {
    format!("dsc_link_{}", name.to_snake_case())
}
