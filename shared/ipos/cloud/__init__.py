"""What the functions keep in S3 and send through SQS."""
