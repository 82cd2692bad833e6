variable "server" {
  description = "The URL of `ros-mock serve`."
  type        = string
}

variable "access_key" {
  description = "The server's key as ID:SECRET, if it has one."
  type        = string
  default     = null
  sensitive   = true
}

variable "name" {
  description = "The start of the wait's name: letters, digits, hyphens and underscores."
  type        = string
}

variable "signals" {
  description = "How many signals to wait for; usually the number of hosts."
  type        = number
  default     = 1
}

variable "timeout" {
  description = "In seconds, from 1 to 43200. It runs from when the handle is made."
  type        = number
  default     = 1800
}

variable "after" {
  description = "Any value that is known only once the hosts exist, such as their ids."
  type        = any
}

variable "triggers" {
  description = "Any value whose change should start a new wait, with a new handle."
  type        = any
  default     = null
}
