<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">
<nvidia_smi_log>
<driver_version>580.65.06</driver_version>
<attached_gpus>1</attached_gpus>
<gpu id="00000000:1A:00.0">
<product_name>NVIDIA H100 80GB HBM3</product_name>
<vbios_version>96.00.00.00.01</vbios_version>
<mig_mode><current_mig>Disabled</current_mig>
</mig_mode>
<gpu_virtualization_mode><virtualization_mode>None</virtualization_mode>
</gpu_virtualization_mode>
<gpu_recovery_action>None</gpu_recovery_action>
<pci><pci_device_id>233010DE</pci_device_id>
<pci_gpu_link_info><pcie_gen><max_link_gen>5</max_link_gen>
<current_link_gen>5</current_link_gen>
</pcie_gen>
<link_widths><max_link_width>16x</max_link_width>
<current_link_width>16x</current_link_width>
</link_widths>
</pci_gpu_link_info>
<replay_counter>150</replay_counter>
</pci>
<fan_speed>N/A</fan_speed>
<clocks_event_reasons><clocks_event_reason_gpu_idle>Not Active</clocks_event_reason_gpu_idle>
<clocks_event_reason_sw_power_cap>Not Active</clocks_event_reason_sw_power_cap>
<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>
<clocks_event_reason_hw_thermal_slowdown>Not Active</clocks_event_reason_hw_thermal_slowdown>
<clocks_event_reason_sw_thermal_slowdown>Not Active</clocks_event_reason_sw_thermal_slowdown>
</clocks_event_reasons>
<fb_memory_usage><total>81559 MiB</total>
<used>0 MiB</used>
</fb_memory_usage>
<ecc_mode><current_ecc>Enabled</current_ecc>
</ecc_mode>
<ecc_errors><volatile><sram_correctable>0</sram_correctable>
<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
<dram_correctable>0</dram_correctable>
<dram_uncorrectable>0</dram_uncorrectable>
</volatile>
<aggregate><sram_correctable>0</sram_correctable>
<sram_uncorrectable_parity>0</sram_uncorrectable_parity>
<dram_correctable>0</dram_correctable>
<dram_uncorrectable>0</dram_uncorrectable>
<sram_threshold_exceeded>No</sram_threshold_exceeded>
</aggregate>
</ecc_errors>
<remapped_rows><remapped_row_corr>0</remapped_row_corr>
<remapped_row_unc>0</remapped_row_unc>
<remapped_row_pending>No</remapped_row_pending>
<remapped_row_failure>No</remapped_row_failure>
</remapped_rows>
<temperature><gpu_temp>35 C</gpu_temp>
<gpu_temp_tlimit>52 C</gpu_temp_tlimit>
</temperature>
<gpu_power_readings><instant_power_draw>71.25 W</instant_power_draw>
<current_power_limit>700.00 W</current_power_limit>
<default_power_limit>700.00 W</default_power_limit>
</gpu_power_readings>
<clocks><sm_clock>345 MHz</sm_clock>
<mem_clock>2619 MHz</mem_clock>
</clocks>
<fabric><state>Completed</state>
<status>Success</status>
<health><summary>Healthy</summary>
</health>
</fabric>
<uuid>GPU-00000000-0000-0000-0000-000000000000</uuid>
<serial>1000</serial>
</gpu>
</nvidia_smi_log>
