- id: ros-mock-check
  name: ros-mock check
  description: Find what would make an Alibaba Cloud ROS stack hang. Needs ros-mock on PATH.
  entry: ros-mock check --allow-none
  language: system
  files: (?i)\.(ya?ml|json|template|tf)$
