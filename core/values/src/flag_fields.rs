//! The fields of a flag. Masking needs them too, to tell a flag named `password_reset` from a secret.

pub const FIELDS: [&str; 6] = ["default", "percentage", "allow", "deny", "killed", "description"];

/// Whether a flag can have a field of this name.
pub(crate) fn is_flag_field(name: &str) -> bool {
    FIELDS.contains(&name)
}
