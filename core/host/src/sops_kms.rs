//! Joins SOPS files to the AWS client. A program that never calls this need not hold that client for them.

use dagstack_engine::source::Failure;
use dagstack_remote::aws::kms::{Key, decrypt};
use dagstack_sops::kms::{Request, link};
use dagstack_values::{Reason, secret::Miss};

/// Lets a SOPS file be decrypted with a key in AWS KMS.
pub fn link_sops_kms() {
    link(|Request { arn, role, profile, context, ciphertext }, environment| {
        decrypt(&Key { arn, role, profile, context }, &ciphertext, environment).map_err(|failure| match failure {
            // Waiting does not mend a key that is wrong or gone.
            Failure::Refused(why) => Miss::Failed(Reason::SecretPermissionDenied, why),
            failure => failure.into(),
        })
    });
}
