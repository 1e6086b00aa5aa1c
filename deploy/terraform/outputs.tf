output "endpoint" {
  description = "For assay's --endpoint, and the dashboard's address."
  value       = aws_apigatewayv2_api.gate.api_endpoint
}

output "store" {
  description = "For assay-gate's --store, to make tokens and backups."
  value       = "dynamodb://${aws_dynamodb_table.record.name}"
}
