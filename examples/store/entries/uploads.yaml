id: uploads
name: Uploads
description: Where customers' files are kept
value:
  max_megabytes: 25
  storage:
    kind: s3
    bucket: uploads-${REGION:eu-west-1}
    region: ${REGION:eu-west-1}
    secret_key: ${S3_SECRET_KEY}
