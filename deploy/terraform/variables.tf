variable "name" {
  description = "Of the function, its role, the API and the table."
  type        = string
  default     = "assay-gate"
}

variable "region" {
  description = "By default, that of the environment."
  type        = string
  default     = null
}

variable "zip" {
  description = "What scripts/package-lambda built."
  type        = string
  default     = "../../build/assay-gate-lambda.zip"
}

variable "architecture" {
  description = "Of the machine that built the zip: x86_64 or arm64."
  type        = string
  default     = "x86_64"
}

variable "aws_endpoint" {
  description = "An emulator such as LocalStack, in place of AWS."
  type        = string
  default     = null
}

variable "function_aws_endpoint" {
  description = "That emulator as the function reaches it. LocalStack sets one by itself."
  type        = string
  default     = null
}

variable "webhook" {
  description = "Where changed decisions are sent."
  type        = string
  default     = null
}

variable "webhook_secret" {
  description = "The key that signs them. It is kept in the state and in the function's settings."
  type        = string
  default     = null
  sensitive   = true
}

variable "log_days" {
  description = "How long the function's logs are kept."
  type        = number
  default     = 30
}

variable "protect_table" {
  description = "Whether the table, which is the whole record, refuses to be deleted."
  type        = bool
  default     = true
}
